#pragma once

#include <deque>
#include <memory>
#include <millrace/adapter/transport.hpp>
#include <string>
#include <tuple>

#include "core/backoff.hpp"
#include "runtime/chunk.hpp"

namespace millrace::detail {

/// Who publishes, which decides what may make them wait.
enum class Source : std::uint8_t {
    user,
    handler,  ///< never waits for a full queue or for users' publishes: its own ack may be what makes room
    move,     ///< a retry or a dead letter: never waits, and is bounded by what consumers hold
};

struct Destination {
    std::string name;
    bool is_exchange = false;
    Source source = Source::user;
    Due due{};
    bool ordered = false;  ///< nothing may be kept aside while later messages pass

    /// Whether its messages wait while their queue is full.
    [[nodiscard]] bool waits() const noexcept { return source == Source::user || ordered; }

    friend bool operator<(const Destination& left, const Destination& right) {
        return std::tie(left.name, left.is_exchange, left.source, left.due.delay, left.due.at) <
               std::tie(right.name, right.is_exchange, right.source, right.due.delay, right.due.at);
    }
};

/// The unsent messages for one destination, in order. All but the destination is under the send queue's lock.
struct Lane {
    explicit Lane(Destination its_destination) : destination{std::move(its_destination)} {}

    const Destination destination;
    std::deque<std::shared_ptr<Chunk>> chunks;
    bool open = false;             ///< the last chunk takes more
    bool listed = false;           ///< among the lanes that the sender looks at
    std::uint64_t shared_for = 0;  ///< the outlet whose fields the open chunk shares
    std::size_t size_hint = 0;
    std::uint64_t queue_bytes = QueueOptions{}.max_bytes;  ///< the destination's limit, as far as it is known

    std::string blocked_by;  ///< the full queue that it waits for
    Instant retry_at = Instant::min();
    Backoff backoff{Duration{2}, Duration{100}};
};

/// A chunk on its way out.
struct Parcel {
    std::shared_ptr<Lane> lane;
    std::shared_ptr<Chunk> chunk;
    Failures failures{};
};

}  // namespace millrace::detail
