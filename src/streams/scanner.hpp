#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "streams/cursor.hpp"
#include "streams/key_map.hpp"

namespace millrace::streams {

/// Decides which events of a partition may run, so that each key's run one at a time and in order while the others
/// flow. It buffers nothing: it passes over the events of a key that is busy or failing, remembers only where that
/// key stopped, and goes back for them later. It does no I/O and takes no lock.
class Scanner {
public:
    struct Taken {
        std::string_view key;
        std::uint64_t sequence;
        std::uint32_t failures;
    };

    /// What one lane runs at once. Its keys must stay valid until it ends.
    using Claim = std::vector<Taken>;

    Scanner(const Cursor& cursor, std::size_t max_held);

    /// The next event to look at.
    [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
    [[nodiscard]] std::uint64_t seen() const noexcept { return seen_; }

    /// Too many keys are held to look any further.
    [[nodiscard]] bool blocked() const noexcept { return position_ == seen_ && holds_.size() >= max_held_; }

    /// Moves on past events that are of no interest.
    void skip_to(std::uint64_t sequence) {
        position_ = sequence;
        if (position_ >= seen_) {
            seen_ = position_;
            if (ready_ > 0) {
                dissolve_ready();
            }
        }
    }

    /// Moves past the event at position(), and adds it to the claim if it may run.
    /// A claim may take more than one event only while it is the partition's only claim.
    bool offer(std::string_view key, Claim& claim) {
        if (holds_.empty() && running_.empty() && position_ == seen_) [[likely]] {
            claim.push_back({key, position_, 0});
            seen_ = ++position_;
            return true;
        }
        return offer_with_care(key, claim);
    }

    /// The claim is complete, and now runs. If it is empty, this only saves needless scanning.
    void begin(const Claim& claim) {
        if (!claim.empty()) {
            running_.push_back(&claim);
        }
        position_ = ready_ == 0 ? seen_ : position_;
    }

    // Each ends a claim.

    void finish(const Claim& claim) {
        end(claim);
        if (!holds_.empty()) {
            release_holds(claim);
        }
    }

    /// Its events are to be offered again, with no failure counted.
    void give_back(const Claim& claim);

    /// Its one event waits until `time`.
    void postpone(const Claim& claim, Instant time, bool failed);

    /// Its one event waits for resume().
    void halt(const Claim& claim, std::string reason);

    /// Readies the keys whose wait is over.
    void wake(Instant now);

    /// When the next wait is over; Instant::max() if no key waits.
    [[nodiscard]] Instant wake_at() const noexcept { return wake_at_; }

    /// Readies one halted key or all, with their attempts anew.
    void resume(std::optional<std::string_view> key);

    /// The events from `sequence` on were lost, and others will take their numbers.
    void fork(std::uint64_t sequence);

    [[nodiscard]] bool running() const noexcept { return !running_.empty(); }
    [[nodiscard]] bool is_running(std::string_view key) const noexcept { return find_running(key) != nullptr; }

    /// What is running counts as not done.
    [[nodiscard]] Cursor cursor() const;

private:
    enum class State : std::uint8_t { ready, running, waiting, halted };

    struct Hold {
        std::uint64_t from = 0;  ///< for a ready key, no event of it lies between this and position()
        State state = State::running;
        std::uint32_t failures = 0;
        Instant until{};
        std::string reason{};
        std::uint64_t lost_from = UINT64_MAX;  ///< where the log forked while the key was running
    };

    bool offer_with_care(std::string_view key, Claim& claim);
    void end(const Claim& claim) { running_.erase(std::ranges::find(running_, &claim)); }
    void release_holds(const Claim& claim);
    Hold& stop_at(const Claim& claim, State state);
    void make_ready(Hold& hold);
    void dissolve_ready();
    [[nodiscard]] const Taken* find_running(std::string_view key) const noexcept;

    std::size_t max_held_;
    std::uint64_t seen_;
    std::uint64_t position_;  ///< below seen_ while ready keys catch up
    KeyMap<Hold> holds_;
    std::size_t ready_ = 0;
    Instant wake_at_ = Instant::max();
    std::vector<const Claim*> running_;
};

}  // namespace millrace::streams
