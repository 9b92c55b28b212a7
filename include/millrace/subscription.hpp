#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/consumer.hpp>
#include <millrace/event.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace millrace {

/// Where a new subscription begins. It is fixed before the call that subscribes returns.
class Start {
public:
    struct First {};
    struct Next {};
    struct At {
        Position position;
        bool inclusive;
    };
    using Choice = std::variant<First, Next, At, Timestamp, Duration>;

    /// The oldest event that is retained.
    [[nodiscard]] static Start first() { return Start{First{}}; }

    /// The next event to be published.
    [[nodiscard]] static Start next() { return Start{Next{}}; }

    /// A position is in one partition. A subscription to more begins in the others at the time of that event.
    [[nodiscard]] static Start at(Position position) { return Start{At{std::move(position), true}}; }
    [[nodiscard]] static Start after(Position position) { return Start{At{std::move(position), false}}; }

    /// The first event that was stored at this time or later, by the back end's clock; if none was, the next.
    [[nodiscard]] static Start since(Timestamp time) { return Start{time}; }
    [[nodiscard]] static Start last(Duration duration) { return Start{duration}; }

    [[nodiscard]] const Choice& choice() const noexcept { return choice_; }

private:
    explicit Start(Choice choice) : choice_{std::move(choice)} {}

    Choice choice_;
};

/// Which streams a subscription takes.
struct Selector {
    enum class Kind : std::uint8_t { stream, ns, pattern, all };

    Kind kind = Kind::all;
    std::string text{};

    [[nodiscard]] static Selector stream(const StreamId& id) { return {Kind::stream, id.to_string()}; }
    [[nodiscard]] static Selector ns(std::string name) { return {Kind::ns, std::move(name)}; }

    /// The namespaces that match as a topic binding does: dotted words, `*` for one and `#` for any number.
    [[nodiscard]] static Selector pattern(std::string text) { return {Kind::pattern, std::move(text)}; }
    [[nodiscard]] static Selector all() { return {}; }

    /// For people to read.
    [[nodiscard]] std::string to_string() const;

    friend bool operator==(const Selector&, const Selector&) = default;
};

/// What to do with an event that has failed its last attempt, cannot be decoded, or keeps killing its process.
enum class Recourse : std::uint8_t {
    halt,           ///< hold back its stream or key until it is resumed; the others flow
    keep_retrying,  ///< go on at the retry policy's longest wait
    dead_letter,    ///< move it to the queue `NAME.dlq`, and go on with the next
    fault,          ///< stop the whole subscription, in every process, until it is resumed
};

struct DeliveryFailure {
    const RawEvent& event;
    const std::string& reason;
};

inline constexpr Duration default_partition_lease = std::chrono::seconds{15};

struct SubscribeOptions {
    /// Ignored by a durable subscription that exists: it goes on from its checkpoint. Default: Start::next() for
    /// one stream, and Start::first() for more.
    std::optional<Start> from{};
    std::uint32_t concurrency = 1;  ///< handlers that may run at once, each on a different stream or key
    Retry retry{};                  ///< a stream waits while its event is retried
    Recourse when_exhausted = Recourse::halt;
    std::function<Recourse(const DeliveryFailure&)> on_failure{};  ///< if set, decides in place of when_exhausted
    std::function<bool(const RawEvent&)> filter{};                 ///< an event that makes it throw is delivered
    std::function<void(const StreamEnd&)> on_end{};                ///< runs in the stream's order, as a handler does
    std::uint32_t batch_size = 1000;
    std::optional<std::uint64_t> limit{};  ///< stop after this many events
    /// How many streams of a partition may be waiting or halted before all of it waits.
    std::uint32_t max_held = 1024;

    // For handler objects.
    Duration evict_after = std::chrono::minutes{5};
    std::size_t max_objects = 250'000;

    // For durable subscriptions.
    Duration checkpoint_interval = std::chrono::seconds{1};  ///< about how much work a crash repeats
    Duration lease = default_partition_lease;  ///< how long after this process falls silent others take over
    std::vector<std::uint32_t> partitions{};   ///< take exactly these, in place of a fair share
    Duration maturity{};                       ///< how long this process must live before others make way for it
    std::optional<Duration> expiry{};          ///< remove the subscription when no process has run it for this long
};

/// A stream or key that is held back by an event that failed.
struct Halted {
    std::string key;  ///< `NAMESPACE/KEY`, or an ordered queue's key
    Position position;
    std::string reason;
};

/// How a subscription is doing in this process.
struct SubscriptionStats {
    std::uint64_t delivered = 0;
    std::uint64_t retried = 0;
    std::uint64_t dead_lettered = 0;  ///< or parked
    std::uint64_t missed = 0;         ///< sequence numbers that were reported as gaps
    std::size_t objects = 0;
    std::vector<std::uint32_t> partitions{};  ///< those that it reads now
    std::vector<Halted> halted{};
    Duration idle{};        ///< how long it has had all its partitions, and nothing to do; zero during a failure
    std::string failure{};  ///< why it cannot go on now; empty when all is well
};

namespace streams {
class Subscriber;
}

/// A handler's attachment to a subscription. Destroying it drains it, and then waits for every handler to return.
/// A durable subscription lives on, and keeps its unread events, until it is removed.
class [[nodiscard]] Subscription {
public:
    explicit Subscription(std::shared_ptr<streams::Subscriber> subscriber) noexcept;
    Subscription(Subscription&&) noexcept = default;
    Subscription& operator=(Subscription&& other) noexcept;
    ~Subscription();

    /// As Consumer's. It also ends when its one stream ends, when it is removed, and when this process
    /// subscribes under its name again.
    void stop();
    bool drain(Duration timeout = default_drain_timeout);
    bool wait_for(Duration timeout);

    /// Returns once the progress made so far is durable. Throws Unavailable.
    void checkpoint();

    /// Lets one halted stream or key, as Halted::key gives it, try again; with none, all, and clears a fault.
    void resume(std::optional<std::string_view> key = {});

    /// Drains, and removes the subscription with its checkpoints and saved state.
    void unsubscribe();

    [[nodiscard]] SubscriptionStats stats() const;

private:
    std::shared_ptr<streams::Subscriber> subscriber_;
};

}  // namespace millrace
