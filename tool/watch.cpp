#include "watch.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "console.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr Duration default_max_outage = std::chrono::seconds{60};

}  // namespace

void WatchOptions::declare(Arguments& arguments) {
    arguments.duration("--idle", idle,
                       "Exit once there has been nothing to take this long; default: run until interrupted");
    arguments.duration("--max-outage", max_outage,
                       "Fail once the database has been out of reach this long; default: 60s with --idle, else never");
}

template <class Taker>
Ending watch(Taker& taker, const WatchOptions& options, const std::function<bool()>& finished) {
    const Duration max_outage = options.max_outage.value_or(options.idle ? default_max_outage : max_duration);
    Instant last_healthy = std::chrono::steady_clock::now();
    while (!taker.wait_for(poll_interval) && !finished()) {
        if (interrupted()) {
            return Ending::interrupted;
        }
        const auto stats = taker.stats();
        const Instant now = std::chrono::steady_clock::now();
        if (stats.failure.empty()) {
            last_healthy = now;
        } else if (now - last_healthy > max_outage) {
            taker.drain(Duration::zero());
            throw std::runtime_error{
                fmt::format("gave up after an outage of {}: {}", format_duration(max_outage), stats.failure)};
        }
        if (options.idle && stats.idle > *options.idle) {
            return Ending::idle;
        }
    }
    return Ending::finished;
}

template <class Taker>
void drain(Taker& taker, Duration timeout) {
    if (!taker.drain(timeout)) {
        const std::string failure = taker.stats().failure;
        throw std::runtime_error{
            fmt::format("the last acknowledgements were not stored, so their messages may repeat: {}",
                        failure.empty() ? "timed out" : failure)};
    }
}

template Ending watch(Consumer&, const WatchOptions&, const std::function<bool()>&);
template Ending watch(Subscription&, const WatchOptions&, const std::function<bool()>&);
template void drain(Consumer&, Duration);
template void drain(Subscription&, Duration);

void report_leftovers(const QueueStats& queue) {
    if (queue.scheduled > 0) {
        report(fmt::format("{} still scheduled in {}, for a retry or after a delay",
                           counted(queue.scheduled, "message"), queue.name));
    }
    if (queue.in_flight > 0) {
        report(
            fmt::format("{} in {} still leased to other consumers", counted(queue.in_flight, "message"), queue.name));
    }
}

}  // namespace millrace::tool
