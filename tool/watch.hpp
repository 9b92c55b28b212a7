#pragma once

#include <cstdint>
#include <functional>
#include <millrace/consumer.hpp>
#include <millrace/subscription.hpp>
#include <millrace/topology.hpp>
#include <optional>

#include "arguments.hpp"

namespace millrace::tool {

/// When a command that consumes ends by itself.
struct WatchOptions {
    std::optional<Duration> idle;
    std::optional<Duration> max_outage;

    void declare(Arguments& arguments);
};

enum class Ending : std::uint8_t { finished, idle, interrupted };

// A Taker is a Consumer or a Subscription.

/// Waits until the taker ends or `finished` says so, it has been idle, or a signal comes.
/// Throws if the back end stays out of reach for too long.
template <class Taker>
Ending watch(Taker& taker, const WatchOptions& options, const std::function<bool()>& finished);

/// Drains the taker, and throws unless all its verdicts are durable.
template <class Taker>
void drain(Taker& taker, Duration timeout = default_drain_timeout);

/// Says on standard error what an idle queue still holds, if anything. Asking for `queue` also proves that the back
/// end is there, which a consumer that waits for a wake-up cannot know of one that has frozen.
void report_leftovers(const QueueStats& queue);

}  // namespace millrace::tool
