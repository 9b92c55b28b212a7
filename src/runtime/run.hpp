#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <millrace/adapter/transport.hpp>
#include <mutex>
#include <span>
#include <stop_token>
#include <vector>

#include "runtime/chunk.hpp"

namespace millrace::detail {

enum class Outcome : std::uint8_t {
    none,
    accepted,
    retried,
    dead_lettered,
    parked,
    released,
    unstarted,  ///< given back without having been handled
    count,
};

/// Counts by Outcome.
using Tally = std::array<std::uint64_t, static_cast<std::size_t>(Outcome::count)>;

/// The indexes [first, end) of a run.
struct Stretch {
    std::uint32_t first = 0;
    std::uint32_t end = 0;

    [[nodiscard]] std::uint32_t size() const noexcept { return end - first; }
};

/// One delivery as it is worked through. Handlers take messages and record outcomes without a lock or a wake-up;
/// the agent gathers the outcomes in ranges.
class Run {
public:
    /// Messages whose outcome stands once some publishes are confirmed.
    struct Hold {
        Stretch messages;
        Outcome outcome;
        Sent sent;
    };

    /// A hold whose publishes failed.
    struct Failure {
        Stretch messages;
        Outcome outcome;
        std::exception_ptr cause;
    };

    Run(Delivery delivery, Instant arrived);

    [[nodiscard]] const Delivery& delivery() const noexcept { return delivery_; }
    [[nodiscard]] Instant arrived() const noexcept { return arrived_; }
    [[nodiscard]] std::uint32_t size() const noexcept { return static_cast<std::uint32_t>(messages_.size()); }
    [[nodiscard]] std::size_t message_bytes() const noexcept { return message_bytes_; }

    [[nodiscard]] std::span<const MessageRef> messages(Stretch stretch) const noexcept {
        return std::span{messages_}.subspan(stretch.first, stretch.size());
    }

    [[nodiscard]] std::uint32_t unstarted() const noexcept {
        return size() - std::min(size(), next_.load(std::memory_order_relaxed));
    }

    /// Starts up to `most` messages; none if none is left.
    [[nodiscard]] Stretch take(std::uint32_t most) noexcept {
        const std::uint32_t first = std::min(size(), next_.fetch_add(most, std::memory_order_relaxed));
        return {first, std::min(size(), first + most)};
    }

    void conclude(Stretch stretch, Outcome outcome) noexcept {
        for (std::uint32_t index = stretch.first; index < stretch.end; ++index) {
            outcomes_[index].store(outcome, std::memory_order_release);
        }
    }

    /// Returns whether the chunk is new to the run's latest holds.
    bool hold(Stretch stretch, Outcome outcome, std::span<const Sent> sent);

    [[nodiscard]] Outcome outcome(std::uint32_t index) const noexcept { return outcomes_[index].load(); }

    /// Gives back all that has not started, and returns how much that is.
    std::uint32_t withdraw() noexcept;

    /// Signals the handlers, and makes their verdicts count for nothing.
    void abandon() noexcept;
    [[nodiscard]] bool abandoned() const noexcept { return stop_.stop_requested(); }
    [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }

    // For the agent alone.

    /// Concludes the holds whose publishes are confirmed, and returns those whose publishes failed.
    [[nodiscard]] std::vector<Failure> review_holds();

    /// Adds the outcomes recorded since the last call.
    void harvest(Settlement& settlement);

    /// What was harvested, and is not yet known to be settled.
    [[nodiscard]] Tally& unsettled() noexcept { return unsettled_; }
    [[nodiscard]] std::uint32_t unharvested() const noexcept { return size() - harvested_count_; }

private:
    Delivery delivery_;
    Instant arrived_;
    std::vector<MessageRef> messages_;
    std::size_t message_bytes_ = 0;
    std::vector<std::atomic<Outcome>> outcomes_;
    std::atomic<std::uint32_t> next_{0};
    std::stop_source stop_;

    std::mutex mutex_;
    std::vector<Hold> holds_;

    std::vector<std::uint8_t> harvested_;
    Tally unsettled_{};
    std::uint32_t harvested_below_ = 0;
    std::uint32_t harvested_count_ = 0;
};

using RunPtr = std::shared_ptr<Run>;

}  // namespace millrace::detail
