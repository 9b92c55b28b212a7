#include "runtime/thread_scheduler.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <ctime>
#include <random>
#include <thread>
#include <vector>

namespace millrace::detail {
namespace {

constexpr std::uint32_t io_threads = 4;

/// Starts a thread whenever a task would otherwise have to wait, up to a limit.
class ElasticPool {
public:
    ElasticPool(const char* name, std::uint32_t limit) : name_{name}, limit_{limit} {}

    void post(Scheduler::Task task) {
        if (grow_to(++unfinished_)) {
            asio::post(context_, [this, task = std::move(task)]() mutable {
                std::exchange(task, nullptr)();
                --unfinished_;
            });
        }
    }

    void post_at(Instant time, Scheduler::Task task) {
        if (grow_to(1)) {
            auto timer = std::make_unique<asio::steady_timer>(context_, time);
            asio::steady_timer& waiting = *timer;
            waiting.async_wait([timer = std::move(timer), task = std::move(task)](asio::error_code) { task(); });
        }
    }

    void allow(std::uint32_t count) {
        const std::lock_guard lock{mutex_};
        limit_ = std::max(limit_, count);
    }

    /// Takes no more tasks, and waits for those that it has, unless they are to be dropped.
    void join(bool drop) {
        std::vector<std::thread> threads;
        {
            const std::lock_guard lock{mutex_};
            joined_ = true;
            threads.swap(threads_);
            work_.reset();
        }
        if (drop) {
            context_.stop();
        }
        for (std::thread& thread : threads) {
            thread.join();
        }
    }

private:
    bool grow_to(std::uint32_t wanted) {
        const std::lock_guard lock{mutex_};
        while (!joined_ && threads_.size() < std::min(wanted, limit_)) {
            threads_.emplace_back([this] {
                pthread_setname_np(pthread_self(), name_);
                context_.run();
            });
        }
        return !joined_;
    }

    const char* name_;
    asio::io_context context_;
    asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
    std::atomic<std::uint32_t> unfinished_{0};
    std::mutex mutex_;
    std::uint32_t limit_;
    std::vector<std::thread> threads_;
    bool joined_ = false;
};

std::mt19937_64 seeded_generator() {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device(), device(), device(), device(), device()};
    return std::mt19937_64{seed};
}

class ThreadScheduler final : public Scheduler {
public:
    explicit ThreadScheduler(std::uint32_t handler_threads)
        : pools_{{{"millrace-timer", 1},
                  {"millrace-send", 1},
                  {"millrace-io", io_threads},
                  {"millrace-work", handler_threads},
                  {"millrace-call", 1}}} {}

    ~ThreadScheduler() override { shut_down(); }

    [[nodiscard]] Instant now() const override { return std::chrono::steady_clock::now(); }

    [[nodiscard]] Instant rough_now() const override {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
        return Instant{std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec}};
    }

    [[nodiscard]] std::chrono::system_clock::time_point exact_wall_time() const override {
        return std::chrono::system_clock::now();
    }

    std::uint64_t random() override {
        const std::lock_guard lock{random_mutex_};
        return generator_();
    }

    void post(Pool pool, Task task) override { pool_of(pool).post(std::move(task)); }

    void post_at(Instant time, Pool pool, Task task) override {
        if (pool != Pool::control) {
            task = [this, pool, later = std::move(task)] { post(pool, later); };
        }
        pool_of(Pool::control).post_at(time, std::move(task));
    }

    bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, Instant deadline,
              const std::function<bool()>& done) override {
        if (deadline == Instant::max()) {
            changed.wait(lock, done);
            return true;
        }
        return changed.wait_until(lock, deadline, done);
    }

    void allow_handlers(std::uint32_t count) override { pool_of(Pool::handlers).allow(count); }

    void shut_down() override {
        for (const Pool pool : {Pool::handlers, Pool::control, Pool::sending, Pool::io, Pool::callbacks}) {
            pool_of(pool).join(pool == Pool::control);
        }
    }

private:
    ElasticPool& pool_of(Pool pool) { return pools_.at(static_cast<std::size_t>(pool)); }

    std::array<ElasticPool, 5> pools_;  ///< in the order of Pool
    std::mutex random_mutex_;
    std::mt19937_64 generator_ = seeded_generator();
};

}  // namespace

std::shared_ptr<Scheduler> make_thread_scheduler(std::uint32_t handler_threads) {
    return std::make_shared<ThreadScheduler>(handler_threads);
}

}  // namespace millrace::detail
