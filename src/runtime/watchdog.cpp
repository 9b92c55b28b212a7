#include "runtime/watchdog.hpp"

#include <vector>

namespace millrace::detail {

Watchdog::Watchdog(const std::shared_ptr<Scheduler>& scheduler, Duration timeout)
    : scheduler_{scheduler}, timeout_{timeout}, task_{scheduler, Scheduler::Pool::io} {}

void Watchdog::start(std::weak_ptr<void> owner, Expire expire) {
    expire_ = std::move(expire);
    task_.bind(std::move(owner), [this] { return patrol(); });
}

Watchdog::Ticket Watchdog::begin(RunPtr run, Stretch messages) {
    const std::lock_guard lock{mutex_};
    const Instant deadline = scheduler_->now() + timeout_;
    task_.request_at(deadline);
    return attempts_.insert(attempts_.end(), {std::move(run), messages, deadline});
}

bool Watchdog::end(Ticket ticket) {
    const std::lock_guard lock{mutex_};
    const bool in_time = !ticket->expired;
    attempts_.erase(ticket);
    return in_time;
}

Instant Watchdog::patrol() {
    std::vector<Attempt> expired;
    Instant next = Instant::max();
    {
        const std::lock_guard lock{mutex_};
        const Instant now = scheduler_->now();
        for (Attempt& attempt : attempts_) {
            if (attempt.deadline > now) {
                next = attempt.deadline;
                break;
            }
            if (!std::exchange(attempt.expired, true)) {
                expired.push_back(attempt);
            }
        }
    }
    for (const Attempt& attempt : expired) {
        expire_(*attempt.run, attempt.messages);
        attempt.stop.request_stop();
    }
    return next;
}

}  // namespace millrace::detail
