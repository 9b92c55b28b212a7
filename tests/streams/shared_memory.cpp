#include "streams/shared_memory.hpp"

#include "runtime/runtime.hpp"
#include "runtime/thread_scheduler.hpp"

namespace millrace::test {
namespace {

/// Outlives the bus that borrows it.
class BorrowedScheduler final : public Scheduler {
public:
    explicit BorrowedScheduler(std::shared_ptr<Scheduler> real) : real_{std::move(real)} {}

    [[nodiscard]] Instant now() const override { return real_->now(); }
    [[nodiscard]] std::chrono::system_clock::time_point exact_wall_time() const override {
        return real_->exact_wall_time();
    }
    std::uint64_t random() override { return real_->random(); }
    void post(Pool pool, Task task) override { post_at(now(), pool, std::move(task)); }
    void post_at(Instant time, Pool pool, Task task) override {
        real_->post_at(time, pool, [alive = std::weak_ptr{alive_}, task = std::move(task)] {
            if (!alive.expired()) {
                task();
            }
        });
    }
    bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, Instant deadline,
              const std::function<bool()>& done) override {
        return real_->wait(lock, changed, deadline, done);
    }
    void allow_handlers(std::uint32_t /*count*/) override {}
    void shut_down() override { alive_.reset(); }

private:
    std::shared_ptr<Scheduler> real_;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class Connection final : public Transport, public Store {
public:
    Connection(BackEnd real, std::shared_ptr<Line> line) : real_{std::move(real)}, line_{std::move(line)} {}

    [[nodiscard]] Capabilities capabilities() const override { return real_.transport->capabilities(); }
    QueueOptions declare(std::string_view queue, const QueueOptions* options, Instant deadline) override {
        return real_.transport->declare(queue, options, deadline);
    }
    bool remove(std::string_view queue, Instant deadline) override { return real_.transport->remove(queue, deadline); }
    std::vector<QueueStats> describe(std::optional<std::string_view> queue, Instant deadline) override {
        return real_.transport->describe(queue, deadline);
    }
    std::optional<Full> send(const SendBatch& batch, Instant deadline) override {
        return real_.transport->send(batch, deadline);
    }
    std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) override {
        return real_.transport->receive(queue, std::move(options));
    }
    std::vector<Slice> peek(std::string_view queue, std::size_t count, Instant deadline) override {
        return real_.transport->peek(queue, count, deadline);
    }
    Partitions* partitions() override { return real_.transport->partitions(); }
    void close() override {}

    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override {
        expect_line();
        return real_.store->scan(from, to, most, deadline);
    }

    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override {
        expect_line();
        for (const Write& write : writes) {
            line_->bytes += write.key.size() + write.value.size();
        }
        const bool committed = real_.store->commit(writes, version, deadline);
        if (line_->lost_replies > 0) {
            --line_->lost_replies;
            throw OutcomeUnknown{"the reply was lost"};
        }
        return committed;
    }

private:
    void expect_line() const {
        if (line_->cut) {
            throw Unavailable{"the line is cut"};
        }
    }

    BackEnd real_;
    std::shared_ptr<Line> line_;
};

struct StartedBus : Bus {
    explicit StartedBus(std::shared_ptr<detail::Runtime> runtime) : Bus{std::move(runtime)} {}
};

}  // namespace

SharedMemory::SharedMemory(std::shared_ptr<Scheduler> scheduler, bool shared)
    : scheduler_{std::move(scheduler)}, shared_{shared} {
    Url url{"memory:"};
    back_end_ = memory_driver().open(url, {scheduler_, [](const Notice&) {}});
}

SharedMemory::~SharedMemory() {
    back_end_.transport->close();
    scheduler_->shut_down();
}

Bus SharedMemory::connect(const BusOptions& options, std::shared_ptr<Line> line) const {
    static std::shared_ptr<Connection> next;  // A Driver is a plain function.
    next = std::make_shared<Connection>(back_end_, std::move(line));
    const Driver driver{.open = [](Url&, const Services&) {
        const auto connection = std::exchange(next, nullptr);
        return BackEnd{connection, connection};
    }};
    StartedBus bus{detail::Runtime::start(driver, "shared:", options,
                                          shared_ ? std::make_shared<BorrowedScheduler>(scheduler_)
                                                  : detail::make_thread_scheduler(options.handler_threads))};
    return std::move(static_cast<Bus&>(bus));
}

}  // namespace millrace::test
