#pragma once

// What the cases of streams are made of.

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {

using TextEvent = Event<std::string>;
using TextStreams = Streams<std::string>;
using Events = std::vector<RawEvent>;

/// Long enough for a busy machine to keep, and short enough that processes soon notice each other.
inline constexpr Duration steady_lease = 4s;

/// Carries events from handlers to the case.
class Journal {
public:
    void add(const RawEvent& event);

    /// A handler that adds each event, and accepts it.
    [[nodiscard]] std::function<void(const TextEvent&)> handler();

    /// A handler that adds its event, and returns only when it is told to stop.
    [[nodiscard]] std::function<void(const TextEvent&, std::stop_token)> endless_handler();

    /// Waits for at least `count` events, and returns all so far.
    Events wait_for(std::size_t count, Where where = Where::current()) const;

    /// As wait_for, but an event counts only the first time that it comes.
    Events wait_for_distinct(std::size_t count, Where where = Where::current()) const;

    [[nodiscard]] Events events() const;

private:
    mutable std::mutex mutex_;
    Events events_;
    Events distinct_;
    std::set<std::string> ids_;
};

/// The provider `events`.
[[nodiscard]] TextStreams provider(const Bus& bus, std::uint32_t partitions = 2);

/// A durable subscription to every stream, or with no name an ephemeral one.
[[nodiscard]] Subscription follow(const TextStreams& streams, std::string_view name,
                                  std::function<void(const TextEvent&)> handler,
                                  const SubscribeOptions& options = {.lease = steady_lease});

/// Publishes the numbers [first, end) to each of the streams `device/0`, `device/1` and so on.
void publish_numbers(const TextStreams& streams, std::size_t keys, std::size_t first, std::size_t end);

/// The events must be what publish_numbers(keys, 0, end) sent, each once, and each stream's in order.
void expect_numbers(const Events& events, std::size_t keys, std::size_t end, Where where = Where::current());

[[nodiscard]] Texts bodies(const Events& events);
[[nodiscard]] Texts positions(const Events& events);

void finish(Subscription& subscription, Where where = Where::current());

/// Waits until it has looked at its partitions, and has nothing to do.
void wait_until_idle(const Subscription& subscription, Where where = Where::current());

}  // namespace millrace::conformance
