#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <mutex>

namespace millrace::streams {

/// Runs laggards' reads in turn, a fixed few at once, so that they never take the threads that live reads need.
class ReaderPool : public std::enable_shared_from_this<ReaderPool> {
public:
    explicit ReaderPool(std::shared_ptr<Scheduler> scheduler) noexcept : scheduler_{std::move(scheduler)} {}

    void submit(Scheduler::Task read) {
        {
            const std::lock_guard lock{mutex_};
            waiting_.push_back(std::move(read));
        }
        start_next(0);
    }

private:
    static constexpr std::size_t readers = 2;

    void start_next(std::size_t finished) {
        const std::lock_guard lock{mutex_};
        running_ -= finished;
        if (running_ < readers && !waiting_.empty()) {
            ++running_;
            scheduler_->post(Scheduler::Pool::io, [pool = weak_from_this(), read = std::move(waiting_.front())] {
                read();
                if (const auto self = pool.lock()) {
                    self->start_next(1);
                }
            });
            waiting_.pop_front();
        }
    }

    std::shared_ptr<Scheduler> scheduler_;
    std::mutex mutex_;
    std::deque<Scheduler::Task> waiting_;
    std::size_t running_ = 0;
};

}  // namespace millrace::streams
