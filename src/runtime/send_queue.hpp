#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <millrace/publishing.hpp>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/lane.hpp"

namespace millrace::detail {

/// What the messages of one outlet share.
struct Letterhead {
    std::uint64_t serial = 0;  ///< not zero, and no other outlet's
    std::string fields;
};

/// Messages for SendQueue::add, which go into one frame.
struct Submission {
    std::span<const Draft> drafts;
    const Letterhead* letterhead = nullptr;  ///< null if the drafts' fields are complete
    bool watched = false;
    bool may_wait = true;
};

/// Where publishes gather between commits. It bounds them, and remembers the failures that nobody has seen.
class SendQueue {
public:
    struct Added {
        Sent sent;       ///< with no chunk, if it would have had to wait
        bool new_chunk;  ///< the sender must be told
    };

    SendQueue(std::shared_ptr<const Links> links, const PublishLimits& limits, std::string origin);

    [[nodiscard]] const PublishLimits& limits() const noexcept { return limits_; }
    [[nodiscard]] std::shared_ptr<Lane> lane(const Destination& destination);
    void set_queue_bytes(Lane& lane, std::uint64_t bytes);

    /// Throws Refused.
    [[nodiscard]] Added add(const std::shared_ptr<Lane>& lane, const Submission& submission);

    void set_paused(bool paused);
    void close();

    /// Waits for all that was added before the call, and returns the first failure that nobody has looked at.
    [[nodiscard]] std::exception_ptr flush();

    // For the sender.

    /// The next chunks to send, from each lane in turn.
    [[nodiscard]] std::vector<Parcel> take(Instant now);

    /// Takes out the chunks whose deadline has passed, and ends the others' gathering so that latecomers get their
    /// own deadline. Those that waited for a full queue come with their failure.
    [[nodiscard]] std::vector<Parcel> take_expired(Instant now);

    /// Returns taken chunks to the front of their lanes, which then wait for room in `full`.
    void block(const std::vector<Parcel>& parcels, const Full& full, Instant now);

    void resolve(std::vector<Parcel> parcels);

    /// When take() will next have something.
    [[nodiscard]] Instant next_ready() const;

private:
    struct Load {
        std::size_t messages = 0;
        std::size_t bytes = 0;
    };

    [[nodiscard]] bool has_room(const Lane& lane) const noexcept;
    bool wait_for_room(std::unique_lock<std::mutex>& lock, const Lane& lane, bool may_wait);
    void open_chunk(const std::shared_ptr<Lane>& lane, std::size_t first_bytes);
    void share_fields(Lane& lane, const Letterhead& letterhead);
    void unlist_empty();
    void note_failure(const std::shared_ptr<Chunk>& chunk);
    [[nodiscard]] Load& load_of(const Lane& lane) {
        return loads_.at(static_cast<std::size_t>(lane.destination.source));
    }

    std::shared_ptr<const Links> links_;
    PublishLimits limits_;
    std::string origin_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::map<Destination, std::shared_ptr<Lane>> lanes_;
    std::size_t prune_at_ = 0;
    std::vector<std::shared_ptr<Lane>> listed_;
    std::array<Load, 3> loads_{};  ///< by Source
    Load blocked_;                 ///< the part of the users' load that waits for full queues
    std::set<std::shared_ptr<Chunk>> unresolved_;
    std::vector<std::shared_ptr<Chunk>> failed_;
    std::string shared_fields_;
    bool paused_ = false;
    bool closed_ = false;
};

}  // namespace millrace::detail
