#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/retry.hpp>
#include <millrace/time.hpp>
#include <optional>
#include <string>

namespace millrace {

inline constexpr Duration default_lease = std::chrono::seconds{30};
inline constexpr Duration default_drain_timeout = std::chrono::seconds{20};

struct ConsumeOptions {
    std::uint32_t concurrency = 1;  ///< handlers that may run at once; at most 1,024
    Retry retry{};
    /// At this age an attempt has failed, whatever it later returns, and its stop_token is signalled.
    std::optional<Duration> timeout{};
    /// How long after this process falls silent others take its messages. Renewed while it lives, so it does not
    /// limit a handler. At least 100 ms.
    Duration lease = default_lease;
    std::uint32_t batch_size = 1000;  ///< the most that consume_batch passes at once; it never waits to fill one
    /// Ceilings on what is held unsettled. Within them, prefetch follows the speed of the handler.
    std::uint32_t max_prefetch = 65'536;
    std::size_t max_prefetch_bytes = std::size_t{16} << 20U;
    std::optional<std::uint64_t> limit{};  ///< take no more after this many deliveries
};

/// What a consumer has settled with the back end, and how it is doing.
struct ConsumerStats {
    std::uint64_t accepted = 0;
    std::uint64_t retried = 0;
    std::uint64_t dead_lettered = 0;
    std::uint64_t parked = 0;
    std::uint64_t released = 0;  ///< by a handler's verdict
    std::uint64_t held = 0;      ///< taken and not yet settled
    Duration idle{};             ///< how long it has held nothing and found the queue empty; zero during a failure
    std::string failure{};       ///< why the back end cannot be used now; empty when all is well
};

namespace detail {
class Agent;
}

/// A running subscription to a queue. Destroying it drains it, and then waits for every handler to return.
class [[nodiscard]] Consumer {
public:
    explicit Consumer(std::shared_ptr<detail::Agent> agent) noexcept;
    Consumer(Consumer&&) noexcept = default;
    Consumer& operator=(Consumer&& other) noexcept;
    ~Consumer();

    /// Takes no more messages and gives back those not started. It does not wait, so a handler may call it.
    void stop();

    /// Stops, and waits until running handlers have finished and their acks are durable. At the deadline it signals
    /// their stop_token, gives their messages back, and returns false.
    bool drain(Duration timeout = default_drain_timeout);

    /// Waits for the consumer to end, by stop() or by ConsumeOptions::limit. False if it still runs after `timeout`.
    bool wait_for(Duration timeout);

    [[nodiscard]] ConsumerStats stats() const;

private:
    std::shared_ptr<detail::Agent> agent_;
};

}  // namespace millrace
