#include "testing/manual_scheduler.hpp"

#include <algorithm>
#include <millrace/errors.hpp>

#include "runtime/handling.hpp"

namespace millrace::detail {

std::chrono::system_clock::time_point ManualScheduler::exact_wall_time() const {
    constexpr std::chrono::sys_days start{std::chrono::year{2025} / 1 / 1};
    return start + now_.time_since_epoch();
}

void ManualScheduler::post_at(Instant time, Pool /*pool*/, Task task) {
    if (!ended_) {
        tasks_.emplace(std::max(time, now_), std::move(task));
    }
}

bool ManualScheduler::wait(std::unique_lock<std::mutex>& lock, std::condition_variable& /*changed*/, Instant deadline,
                           const std::function<bool()>& done) {
    while (!done()) {
        lock.unlock();
        const bool ran = run_one(deadline);
        lock.lock();
        if (!ran) {
            if (deadline == Instant::max()) {
                throw UsageError{"this call would wait for ever: a TestBus has no other thread"};
            }
            now_ = std::max(now_, deadline);
            return done();
        }
    }
    return true;
}

void ManualScheduler::shut_down() {
    run_until(now_);
    ended_ = true;
    tasks_.clear();
}

void ManualScheduler::run_until(Instant time) {
    while (run_one(time)) {
    }
    now_ = std::max(now_, time);
}

bool ManualScheduler::run_one(Instant by) {
    if (tasks_.empty() || tasks_.begin()->first > std::max(by, now_)) {
        return false;
    }
    const auto next = tasks_.extract(tasks_.begin());
    now_ = std::max(now_, next.key());
    const Handling::Pause as_on_another_thread;
    next.mapped()();
    return true;
}

}  // namespace millrace::detail
