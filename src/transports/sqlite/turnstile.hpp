#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <millrace/time.hpp>
#include <mutex>
#include <utility>

namespace millrace::sqlite {

/// A mutex that serves threads in the order that they came, so that a busy publisher cannot starve the consumers.
class Turnstile {
public:
    [[nodiscard]] bool try_lock_until(Instant deadline) {
        std::unique_lock lock{mutex_};
        if (!std::exchange(taken_, true)) {
            return true;
        }
        Waiter waiter;
        waiters_.push_back(&waiter);
        if (!waiter.woken.wait_until(lock, deadline, [&waiter] { return waiter.admitted; })) {
            std::erase(waiters_, &waiter);
        }
        return waiter.admitted;
    }

    void unlock() {
        const std::lock_guard lock{mutex_};
        taken_ = !waiters_.empty();
        if (taken_) {
            waiters_.front()->admitted = true;
            waiters_.front()->woken.notify_one();
            waiters_.pop_front();
        }
    }

private:
    struct Waiter {
        std::condition_variable woken;
        bool admitted = false;
    };

    std::mutex mutex_;
    std::deque<Waiter*> waiters_;
    bool taken_ = false;
};

}  // namespace millrace::sqlite
