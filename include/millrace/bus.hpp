#pragma once

#include <memory>
#include <millrace/exchange.hpp>
#include <millrace/notice.hpp>
#include <millrace/queue.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

struct Driver;

struct BusOptions {
    std::string service{};  ///< names this program in a message's origin; default: the executable's name
    PublishLimits publishing{};
    /// Threads that all handlers share, started as needed. A consumer with a higher concurrency raises it.
    std::uint32_t handler_threads = 64;
    NoticeHandler on_notice{};  ///< default: a line on standard error
};

/// A connection to one back end, and the threads that serve it. Safe to share between threads.
/// Destroying it closes it, and then waits for every handler to return; a handler must not do that.
class [[nodiscard]] Bus {
public:
    /// Connects to `memory:`, `sqlite:PATH` or `postgres://…`, and installs the schema if it is missing.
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

    /// Removes a queue, its messages and its bindings. False if there was none. A handle that is still used makes it
    /// anew.
    bool delete_queue(std::string_view name) const;

    /// Every queue, by name.
    [[nodiscard]] std::vector<QueueStats> stats() const;

    /// One queue, or nothing if it does not exist.
    [[nodiscard]] std::optional<QueueStats> stats(std::string_view queue) const;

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
    [[nodiscard]] const std::shared_ptr<detail::Runtime>& runtime() const;

    std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace millrace
