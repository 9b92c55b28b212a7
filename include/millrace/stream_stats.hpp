#pragma once

#include <cstdint>
#include <millrace/subscription.hpp>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

/// A durable subscription, as of its checkpoints.
struct SubscriptionInfo {
    struct Partition {
        std::uint32_t number = 0;
        std::uint64_t lag = 0;  ///< events of the partition, of any stream, from the oldest that it still needs
        std::optional<Duration> oldest_age{};
        std::string owner{};  ///< `service@host#number` of the process that reads it; empty if none does
    };

    std::string name;
    Selector selector;
    std::uint32_t members = 0;  ///< processes that run it now
    Duration unattended{};      ///< how long none has
    std::optional<Duration> expiry{};
    std::string fault{};
    std::vector<Halted> halted{};
    std::vector<Partition> partitions{};
};

/// A stream provider, or an ordered queue.
struct ProviderStats {
    struct Partition {
        std::uint64_t events = 0;  ///< retained
        std::uint64_t bytes = 0;
        std::optional<Duration> oldest_age{};
    };

    std::string name;
    bool ordered_queue = false;
    Duration retention{};
    std::vector<Partition> partitions{};
    std::vector<SubscriptionInfo> subscriptions{};
};

/// What needs an operator.
struct Problem {
    enum class Kind : std::uint8_t {
        disconnected,  ///< the back end cannot be read
        halted,        ///< a stream or key waits to be resumed
        faulted,       ///< a subscription waits to be resumed
        abandoned,     ///< no process has run a subscription for a while, and it holds back retention
        stalled,       ///< a subscription runs, but nobody reads one of its partitions
    };

    Kind kind;
    std::string provider;
    std::string subscription;
    std::string text;
};

}  // namespace millrace
