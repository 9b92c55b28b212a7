#pragma once

// What the cases are made of.

#include <condition_variable>
#include <millrace/bus.hpp>
#include <millrace/testing/conformance.hpp>
#include <mutex>
#include <stop_token>

#include "testing/conformance/expect.hpp"
#include "testing/conformance/faults.hpp"
#include "testing/conformance/suite.hpp"

namespace millrace::conformance {

using namespace std::chrono_literals;

using Text = Message<std::string>;
using TextQueue = Queue<std::string>;
using Texts = std::vector<std::string>;
using Messages = std::vector<RawMessage>;

/// A bus on a fresh back end, and the Transport and Store beneath it.
class Rig {
public:
    explicit Rig(const Subject& subject, BusOptions options = {}, const std::shared_ptr<Faults>& faults = nullptr);

    [[nodiscard]] Bus& bus() noexcept { return bus_; }
    [[nodiscard]] TextQueue queue(std::string_view name = "jobs") const { return bus_.queue(name); }

    /// A queue that one bulky() message fills.
    [[nodiscard]] TextQueue small_queue(WhenFull when_full, std::string_view name = "small") const;

    /// Another bus on the same back end. It needs Feature::second_connection.
    [[nodiscard]] Bus connect() const { return connect(nullptr, options_); }
    [[nodiscard]] Bus connect(const std::shared_ptr<Faults>& faults, BusOptions options) const;

    [[nodiscard]] Transport& transport() const noexcept { return *back_end_.transport; }
    [[nodiscard]] bool store_is_lent() const noexcept { return lent_store_ != nullptr; }
    [[nodiscard]] Store& store() const noexcept { return *back_end_.store; }

    [[nodiscard]] bool noticed(Notice::Kind kind) const;

private:
    [[nodiscard]] BackEnd open(Url url, Services services) const;
    [[nodiscard]] BackEnd open_with(const std::shared_ptr<Faults>& faults, Services services) const;

    std::string url_;
    Driver driver_;
    BusOptions options_;
    mutable std::mutex mutex_;
    mutable std::set<Notice::Kind> noticed_;
    mutable std::shared_ptr<Store> lent_store_;  ///< this and the next are set by the first connection
    mutable BackEnd back_end_;
    Bus bus_;
};

/// Carries messages from handlers to the case.
class Inbox {
public:
    void add(const RawMessage& message);

    /// A handler that adds each message, and accepts it.
    [[nodiscard]] std::function<void(const Text&)> handler();

    /// Waits for at least `count` messages, and returns all so far.
    Messages wait_for(std::size_t count, Where where = Where::current());

    [[nodiscard]] Messages messages() const;

private:
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    Messages messages_;
};

/// Holds handlers until the case lets them go.
class Gate {
public:
    /// Blocks until the gate is open, or the case must have failed.
    void pass();

    void wait_for_arrivals(std::size_t count, Where where = Where::current());
    void open();

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t arrivals_ = 0;
    bool open_ = false;
};

/// For a handler: blocks until its token is signalled, and returns whether it was.
bool wait_for_stop(const std::stop_token& stop);

[[nodiscard]] Instant deadline();
[[nodiscard]] Timestamp wall_time();

/// "0", "1" and so on.
[[nodiscard]] Texts numbered(std::size_t count);

/// A body that fills a Rig::small_queue, and begins with `label`.
[[nodiscard]] std::string bulky(std::string_view label);

/// Bytes of every value, which do not compress.
[[nodiscard]] std::string noise(std::size_t size);

[[nodiscard]] Texts bodies(const Messages& messages);
[[nodiscard]] Texts sorted(Texts texts);

/// Waits for `count` messages, and accepts them.
Messages take(const TextQueue& queue, std::size_t count, Where where = Where::current());
RawMessage take_one(const TextQueue& queue, Where where = Where::current());

/// Waits for a message, and leaves it unsettled.
Pulled<std::string> pull_one(const TextQueue& queue, const PullOptions& options = {}, Where where = Where::current());

/// Takes the queue's messages, which must be these, in this order, and no more.
void expect_holds(const TextQueue& queue, const Texts& expected, Where where = Where::current());
void expect_empty(const TextQueue& queue, Where where = Where::current());

/// Drains the consumer, and returns what it has settled.
ConsumerStats finish(Consumer& consumer, Where where = Where::current());

}  // namespace millrace::conformance
