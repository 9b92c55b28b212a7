#pragma once

#include <memory>
#include <millrace/exchange.hpp>
#include <millrace/notice.hpp>
#include <millrace/queue.hpp>
#include <millrace/streams.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

struct Driver;
class StreamCache;

struct BusOptions {
    std::string service{};  ///< names this program in a message's origin; default: the executable's name
    PublishLimits publishing{};
    /// Threads that all handlers share, started as needed. A consumer with a higher concurrency raises it.
    std::uint32_t handler_threads = 64;
    NoticeHandler on_notice{};  ///< default: a line on standard error
    /// The events that all subscriptions share, so that they are read from the back end once.
    std::size_t stream_cache_bytes = std::size_t{32} << 20U;
    std::shared_ptr<StreamCache> stream_cache{};  ///< your own, in place of that
};

/// A connection to one back end, and the threads that serve it. Safe to share between threads.
/// Destroying it closes it, and then waits for every handler to return; a handler must not do that.
class [[nodiscard]] Bus {
public:
    /// Connects to `memory:`, `sqlite:PATH`, `postgres://…` or a registered scheme, and installs a missing schema.
    /// Throws UsageError, SetupError or Unavailable. Later outages are ridden out.
    static Bus connect(std::string_view url, const BusOptions& options = {});

    /// As above through the given driver, for a program that links a single back end or brings its own.
    static Bus connect(const Driver& driver, std::string_view url, const BusOptions& options = {});

    /// The SQL that installs the schema of the URL's back end, for a DBA. It does not connect.
    [[nodiscard]] static std::string schema(std::string_view url);

    Bus(Bus&&) noexcept = default;
    Bus& operator=(Bus&& other) noexcept;
    ~Bus();

    /// Opens a queue, and creates it if need be. A name is 1 to 200 bytes of UTF-8 with no control characters.
    template <Payload T = std::string>
    Queue<T> queue(std::string_view name) const {
        return Queue<T>{declare_queue(name, nullptr)};
    }

    /// As above, and sets the queue's limits.
    template <Payload T = std::string>
    Queue<T> queue(std::string_view name, const QueueOptions& options) const {
        return Queue<T>{declare_queue(name, &options)};
    }

    /// Opens an exchange, and creates it if need be. Throws UsageError if it exists as another kind.
    template <Payload T = std::string>
    Exchange<T> exchange(std::string_view name, ExchangeKind kind = ExchangeKind::topic) const {
        return Exchange<T>{declare_exchange(name, kind)};
    }

    /// Opens a provider of streams, and creates it if need be. Throws UsageError if it is stored with another
    /// number of partitions or another mapper, which would strand events.
    template <Payload T = std::string>
    Streams<T> streams(std::string_view name, const StreamOptions& options = {}) const {
        return Streams<T>{open_streams(name, options, detail::PayloadKind::of<T>())};
    }

    /// As streams(), for an ordered queue. Its name cannot also be a plain queue's.
    template <Payload T = std::string>
    OrderedQueue<T> ordered_queue(std::string_view name, const OrderedQueueOptions& options = {}) const {
        return OrderedQueue<T>{open_ordered_queue(name, options, detail::PayloadKind::of<T>())};
    }

    /// Removes a queue, its messages and its bindings. False if there was none. A handle that is still used makes it
    /// anew.
    bool delete_queue(std::string_view name) const;

    /// Every queue, by name.
    [[nodiscard]] std::vector<QueueStats> stats() const;

    /// One queue, or nothing if it does not exist.
    [[nodiscard]] std::optional<QueueStats> stats(std::string_view queue) const;

    /// Every stream provider and ordered queue.
    [[nodiscard]] std::vector<ProviderStats> provider_stats() const;

    /// What is wrong with the subscriptions of any process; nothing when all is well.
    [[nodiscard]] std::vector<Problem> health(Duration abandoned_after = std::chrono::minutes{10}) const;

    /// While paused, a publish is refused. What was accepted still goes out, as do retries and handlers' publishes.
    void pause_publishing() const;
    void resume_publishing() const;

    /// Waits for every earlier publish, then throws the first failure that nobody has looked at.
    void flush() const;

    /// Drains all consumers against one deadline, flushes, and disconnects. Throws as flush() does.
    /// Returns false if a handler was still running, or an ack not yet durable, at the deadline.
    bool close(Duration drain_timeout = default_drain_timeout);

protected:
    explicit Bus(std::shared_ptr<detail::Runtime> runtime) noexcept;

private:
    [[nodiscard]] detail::RawQueue declare_queue(std::string_view name, const QueueOptions* options) const;
    [[nodiscard]] detail::RawExchange declare_exchange(std::string_view name, ExchangeKind kind) const;
    [[nodiscard]] detail::RawStreams open_streams(std::string_view name, const StreamOptions& options,
                                                  detail::PayloadKind kind) const;
    [[nodiscard]] detail::RawStreams open_ordered_queue(std::string_view name, const OrderedQueueOptions& options,
                                                        detail::PayloadKind kind) const;
    [[nodiscard]] const std::shared_ptr<detail::Runtime>& runtime() const;

    std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace millrace
