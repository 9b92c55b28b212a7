#include "runtime/puller.hpp"

#include "runtime/runtime.hpp"

namespace millrace::detail {

Puller::Puller(Agent& agent) : scheduler_{agent.runtime().links()->scheduler}, wake_{agent.waker()} {}

RunPtr Puller::take(Instant deadline) {
    std::unique_lock lock{mutex_};
    const std::uint64_t ticket = ++asked_;
    ++waiting_;
    wake_();
    RunPtr taken;
    const auto over = [&] {
        for (; !taken && !runs_.empty(); runs_.pop_front()) {
            taken = runs_.front()->take(1).size() > 0 ? runs_.front() : nullptr;
        }
        return taken || ended_;
    };
    scheduler_->wait(lock, changed_, deadline, over);
    // Every turn has a deadline of its own.
    scheduler_->wait(lock, changed_, Instant::max(), [&] { return over() || answered_ >= ticket; });
    --waiting_;
    if (!taken && ended_) {
        throw UsageError{"the bus is closed"};
    }
    if (!taken && !failure_.empty()) {
        throw Unavailable{failure_};
    }
    if (!taken && withheld_) {
        throw Unavailable{
            "the queue is not empty, but a message whose workers died must be handled alone: "
            "settle what was pulled, and pull again"};
    }
    return taken;
}

Credit Puller::demand(std::uint64_t unstarted) {
    const std::lock_guard lock{mutex_};
    if (waiting_ <= unstarted) {
        return {};
    }
    const bool look = std::exchange(looking_, asked_) != asked_;
    return {.messages = 1, .idle = 1, .look = look};
}

void Puller::offer(const RunPtr& run) {
    const std::lock_guard lock{mutex_};
    runs_.push_back(run);
    changed_.notify_all();
    wake_();
}

void Puller::turn_ended(const TurnEnd& end) {
    const std::lock_guard lock{mutex_};
    failure_ = end.failure;
    ended_ = end.last;
    withheld_ = end.withheld;
    if (!failure_.empty()) {
        answered_ = asked_;
    } else if (!end.more_to_come) {
        answered_ = looking_;
    }
    changed_.notify_all();
}

bool Puller::gives_up(Duration /*waited*/) {
    const std::lock_guard lock{mutex_};
    return waiting_ == 0;
}

}  // namespace millrace::detail
