#include "adapter/serial_task.hpp"

#include <utility>

namespace millrace::detail {

SerialTask::SerialTask(std::shared_ptr<Scheduler> scheduler, Scheduler::Pool pool)
    : scheduler_{std::move(scheduler)}, pool_{pool} {}

void SerialTask::bind(std::weak_ptr<void> owner, Work work) {
    owner_ = std::move(owner);
    work_ = std::move(work);
}

void SerialTask::request() {
    if (claim()) {
        post();
    }
}

void SerialTask::run_here_if_idle() {
    if (claim()) {
        run();
    }
}

// A timer cannot be cancelled. One that is due sooner stands in for this one, since each run says when the next is.
void SerialTask::request_at(Instant time) {
    {
        const std::lock_guard lock{mutex_};
        if (time >= timer_) {
            return;
        }
        timer_ = time;
    }
    scheduler_->post_at(time, Scheduler::Pool::control, [this, time, owner = owner_] {
        if (const auto alive = owner.lock()) {
            {
                const std::lock_guard lock{mutex_};
                if (timer_ != time) {
                    return;
                }
                timer_ = Instant::max();
            }
            request();
        }
    });
}

bool SerialTask::claim() {
    const std::lock_guard lock{mutex_};
    again_ = true;
    return !std::exchange(active_, true);
}

void SerialTask::post() {
    scheduler_->post(pool_, [this, owner = owner_] {
        if (const auto alive = owner.lock()) {
            run();
        }
    });
}

void SerialTask::run() {
    {
        const std::lock_guard lock{mutex_};
        again_ = false;
    }
    const Instant next = work_();
    bool again = false;
    {
        const std::lock_guard lock{mutex_};
        again = again_ || next == Instant::min();
        active_ = again;
    }
    if (again) {
        post();
    } else {
        request_at(next);
    }
}

}  // namespace millrace::detail
