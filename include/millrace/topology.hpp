#pragma once

#include <cstdint>
#include <millrace/envelope.hpp>
#include <optional>
#include <string>

namespace millrace {

enum class WhenFull : std::uint8_t {
    block,        ///< a publish waits for room, up to the confirm timeout
    reject,       ///< a publish is refused at once
    drop_oldest,  ///< the oldest messages make room
};

/// A queue's limits. They are stored with the queue, and bind every process.
struct QueueOptions {
    std::uint64_t max_bytes = std::uint64_t{8} << 30U;  ///< bodies and envelopes, before compression
    WhenFull when_full = WhenFull::block;

    friend bool operator==(const QueueOptions&, const QueueOptions&) = default;
};

struct QueueStats {
    std::string name;
    std::uint64_t ready = 0;               ///< waiting for a worker
    std::uint64_t in_flight = 0;           ///< leased to a worker
    std::uint64_t scheduled = 0;           ///< delayed, or waiting for a retry
    std::uint64_t bytes = 0;               ///< what counts against QueueOptions::max_bytes
    std::uint64_t dropped = 0;             ///< removed unread by WhenFull::drop_oldest, ever
    std::uint32_t workers = 0;             ///< consumers that hold a lease
    std::optional<Duration> oldest_age{};  ///< how long the oldest unsettled message has been in the queue
    QueueOptions options{};
};

enum class ExchangeKind : std::uint8_t {
    direct,   ///< the routing key equals the binding's
    topic,    ///< dotted words; in a binding `*` stands for one word and `#` for any number
    fanout,   ///< every bound queue
    headers,  ///< the message's headers hold the binding's
};

enum class Match : std::uint8_t { all, any };

/// Which of an exchange's messages a queue takes.
struct Binding {
    std::string key{};
    Headers headers{};
    Match match = Match::all;

    friend bool operator==(const Binding&, const Binding&) = default;
};

}  // namespace millrace
