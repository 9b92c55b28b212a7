#pragma once

#include <map>
#include <millrace/adapter/scheduler.hpp>
#include <random>

namespace millrace::detail {

/// Runs every task on the calling thread, in order of due time, on a clock that moves only when it must.
class ManualScheduler final : public Scheduler {
public:
    explicit ManualScheduler(std::uint64_t seed = 1) : generator_{seed} {}

    [[nodiscard]] Instant now() const override { return now_; }
    [[nodiscard]] std::chrono::system_clock::time_point exact_wall_time() const override;
    std::uint64_t random() override { return generator_(); }
    void post(Pool pool, Task task) override { post_at(now_, pool, std::move(task)); }
    void post_at(Instant time, Pool pool, Task task) override;
    bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, Instant deadline,
              const std::function<bool()>& done) override;
    void allow_handlers(std::uint32_t /*count*/) override {}
    void shut_down() override;

    /// Runs the tasks that are due by `time`, and leaves the clock there.
    void run_until(Instant time);

private:
    bool run_one(Instant by);

    Instant now_{std::chrono::hours{1}};
    std::mt19937_64 generator_;
    std::multimap<Instant, Task> tasks_;
    bool ended_ = false;
};

}  // namespace millrace::detail
