#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/publishing.hpp>
#include <millrace/stream_handler.hpp>
#include <millrace/stream_stats.hpp>
#include <millrace/subscription.hpp>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

enum class Direction : std::uint8_t { read_write, read_only, write_only };

/// Chooses a stream's partition. It must give the same answer in every process, for ever.
struct Mapper {
    std::string name = "xxh3";  ///< is stored; a process with another is refused
    /// Takes `NAMESPACE/KEY`, or an ordered queue's key, and the number of partitions. Default: XXH3-64, modulo.
    std::function<std::uint32_t(std::string_view, std::uint32_t)> map{};
};

/// A field that is not set keeps what is stored, or takes its default in a new provider.
struct StreamOptions {
    std::optional<std::uint32_t> partitions{};  ///< default 8; fixed once it is stored
    std::optional<Duration> retention{};        ///< default 7 days
    std::optional<std::uint64_t> max_bytes{};   ///< of each partition; default 1 GiB
    /// Default true: what a durable subscription has not read is never removed, and at max_bytes publishers wait.
    std::optional<bool> keep_unread{};
    Direction direction = Direction::read_write;
    Mapper mapper{};
};

/// Events of any types, to be stored together and in order, or not at all.
class EventBatch {
public:
    template <Payload T>
    EventBatch& add(const T& payload, PublishOptions options = {}) {
        options.type = options.type.empty() ? std::string{type_name<T>} : options.type;
        options.content_type =
            options.content_type.empty() ? std::string{Codec<T>::content_type} : options.content_type;
        items_.push_back({std::string{Codec<T>::encode(payload)}, std::move(options)});
        return *this;
    }

    [[nodiscard]] const std::vector<detail::Encoded>& items() const noexcept { return items_; }

private:
    std::vector<detail::Encoded> items_;
};

namespace streams {
struct Gateway;
}

namespace detail {

inline constexpr std::string_view ordered_queue_subscription = "workers";

/// A provider without types.
class RawStreams {
public:
    explicit RawStreams(std::shared_ptr<const streams::Gateway> gateway) noexcept : gateway_{std::move(gateway)} {}

    [[nodiscard]] RawPublisher publisher(std::string_view ns, std::string_view key) const;

    /// Publishes under the key in each message's options.
    [[nodiscard]] RawPublisher keyed_publisher() const;

    Subscription subscribe(const Selector& selector, std::string_view name, Handlers handlers,
                           const SubscribeOptions& options) const;

    [[nodiscard]] const std::string& name() const noexcept;
    [[nodiscard]] std::uint32_t partition_of(std::string_view key) const;
    [[nodiscard]] ProviderStats stats() const;
    bool unsubscribe(std::string_view name) const;
    void create(const Selector& selector, std::string_view name, const SubscribeOptions& options) const;
    void seek(std::string_view name, const Start& to) const;
    void resume(std::string_view name, std::optional<std::string_view> key) const;
    void set_running(bool running) const;
    [[nodiscard]] std::size_t running_agents() const;

private:
    std::shared_ptr<const streams::Gateway> gateway_;
};

}  // namespace detail

/// One stream: an ordered series of events. It needs no creating, and is cheap to make and to copy.
template <Payload T>
class [[nodiscard]] Stream : public Publisher<T> {
public:
    Stream(const detail::RawStreams& provider, std::string_view ns, std::string_view key)
        : Publisher<T>{provider.publisher(ns, key)}, provider_{provider} {}

    [[nodiscard]] StreamId id() const { return StreamId::parse(this->raw().key()); }

    using Publisher<T>::publish;

    /// Returns once all of the batch is durable. Together its events are held to the size limit of one message.
    void publish(const EventBatch& batch) const { this->raw().publish_together(batch.items()); }

    /// Both store a mark after the events so far, which each subscriber is told of in its turn.
    /// An event that is published after the mark begins the stream anew.
    void end() const { this->raw().publish_mark(std::nullopt); }
    void fail(std::string_view reason) const { this->raw().publish_mark(reason); }

    /// A durable subscription, or with an empty name an ephemeral one. Returning accepts, and throwing retries.
    template <EventHandlerOf<T> F>
    Subscription subscribe(std::string_view name, F handler, const SubscribeOptions& options = {}) const {
        return provider_.subscribe(Selector::stream(id()), name, detail::make_handlers<T>(std::move(handler)), options);
    }

    /// An ephemeral subscription: it stores nothing, and ends with its handle.
    template <EventHandlerOf<T> F>
    Subscription subscribe(F handler, const SubscribeOptions& options = {}) const {
        return subscribe({}, std::move(handler), options);
    }

    /// After a batch fails, its events are delivered one at a time, so that only the culprit is charged.
    template <HandlerOf<std::span<const Event<T>>> F>
    Subscription subscribe_batch(std::string_view name, F handler, const SubscribeOptions& options = {}) const {
        return provider_.subscribe(Selector::stream(id()), name, detail::make_batch_handlers<T>(std::move(handler)),
                                   options);
    }

    /// The durable subscriptions to exactly this stream.
    [[nodiscard]] std::vector<SubscriptionInfo> subscriptions() const {
        std::vector<SubscriptionInfo> found = provider_.stats().subscriptions;
        std::erase_if(found, [mine = Selector::stream(id())](const auto& each) { return each.selector != mine; });
        return found;
    }

private:
    detail::RawStreams provider_;
};

/// A named provider of streams. Subscriptions' names are unique within it.
template <Payload T>
class [[nodiscard]] Streams {
public:
    explicit Streams(detail::RawStreams raw) noexcept : raw_{std::move(raw)} {}

    [[nodiscard]] const std::string& name() const noexcept { return raw_.name(); }

    /// A namespace is at most 200 bytes and holds no `/`; a key is 1 to 1,000 bytes.
    Stream<T> stream(std::string_view ns, std::string_view key) const { return {raw_, ns, key}; }
    Stream<T> stream(const StreamId& id) const { return stream(id.ns, id.key); }

    /// As Stream::subscribe, for many streams. `handler` may be a factory, called at a stream's first event, of an
    /// object that handles that stream alone. The object may have `on_end(const StreamEnd&)`, and may be Stateful.
    template <EventHandlerOf<T> F>
    Subscription subscribe(const Selector& selector, std::string_view name, F handler,
                           const SubscribeOptions& options = {}) const {
        return raw_.subscribe(selector, name, detail::make_handlers<T>(std::move(handler)), options);
    }

    template <EventHandlerOf<T> F>
    Subscription subscribe_namespace(std::string_view ns, std::string_view name, F handler,
                                     const SubscribeOptions& options = {}) const {
        return subscribe(Selector::ns(std::string{ns}), name, std::move(handler), options);
    }

    /// A batch holds events of any of the selected streams, each stream's in order.
    template <HandlerOf<std::span<const Event<T>>> F>
    Subscription subscribe_batch(const Selector& selector, std::string_view name, F handler,
                                 const SubscribeOptions& options = {}) const {
        return raw_.subscribe(selector, name, detail::make_batch_handlers<T>(std::move(handler)), options);
    }

    // Durable subscriptions, whichever process runs them.

    /// Makes one, if there is none of that name, for a handler to attach to later. It takes `from` and `expiry`.
    void create_subscription(const Selector& selector, std::string_view name,
                             const SubscribeOptions& options = {}) const {
        raw_.create(selector, name, options);
    }

    [[nodiscard]] std::vector<SubscriptionInfo> subscriptions() const { return raw_.stats().subscriptions; }

    /// False if there was none.
    bool unsubscribe(std::string_view name) const { return raw_.unsubscribe(name); }

    /// Moves it, forward or back, and lifts its halts. Saved state stays as it is.
    void seek(std::string_view name, const Start& to) const { raw_.seek(name, to); }

    /// As Subscription::resume.
    void resume(std::string_view name, std::optional<std::string_view> key = {}) const { raw_.resume(name, key); }

    /// Stops all reading of this provider in this process, and returns once the running handlers have finished
    /// and the partitions are handed over. Subscriptions stay attached, and new ones wait, until start_agents().
    void stop_agents() const { raw_.set_running(false); }
    void start_agents() const { raw_.set_running(true); }

    /// How many partitions this process reads.
    [[nodiscard]] std::size_t running_agents() const { return raw_.running_agents(); }

    [[nodiscard]] std::uint32_t partition_of(const StreamId& id) const { return raw_.partition_of(id.to_string()); }
    [[nodiscard]] ProviderStats stats() const { return raw_.stats(); }

private:
    detail::RawStreams raw_;
};

/// A field that is not set keeps what is stored, or takes its default in a new queue.
struct OrderedQueueOptions {
    std::optional<std::uint32_t> partitions{};  ///< the most processes that can share the work; default 8
    std::optional<std::uint64_t> max_bytes{};   ///< of each partition; default 1 GiB. When full, publishers wait.
    Mapper mapper{};
};

/// A work queue that keeps each key's messages in order, across retries, restarts and changes of owner, and
/// handles different keys at once. Every publish needs PublishOptions::key.
template <Payload T>
class [[nodiscard]] OrderedQueue : public Publisher<T> {
public:
    explicit OrderedQueue(detail::RawStreams raw) : Publisher<T>{raw.keyed_publisher()}, raw_{std::move(raw)} {}

    /// Processes that consume share the partitions. It takes no `from`, `filter`, `on_end` or `expiry`.
    template <HandlerOf<Message<T>> F>
    Subscription consume(F handler, const SubscribeOptions& options = {}) const {
        using Handler = detail::SingleHandler<Message<T>, F, detail::EventHandler>;
        return raw_.subscribe(Selector::all(), workers, {.shared = std::make_unique<Handler>(std::move(handler))},
                              options);
    }

    /// As Subscription::resume, from any process.
    void resume(std::optional<std::string_view> key = {}) const { raw_.resume(workers, key); }

    /// Its one subscription gives the lag, the owners and the halted keys.
    [[nodiscard]] ProviderStats stats() const { return raw_.stats(); }

private:
    static constexpr std::string_view workers = detail::ordered_queue_subscription;

    detail::RawStreams raw_;
};

}  // namespace millrace
