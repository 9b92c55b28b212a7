#pragma once

#include <functional>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <mutex>

namespace millrace::detail {

/// Runs one piece of work whenever it is asked for, never twice at once. Requests that come while it waits or runs
/// merge into one more run. It is how an agent can be state, with no thread of its own.
class SerialTask {
public:
    /// Returns when to run again unasked: Instant::min() for at once, Instant::max() for never.
    using Work = std::function<Instant()>;

    SerialTask(std::shared_ptr<Scheduler> scheduler, Scheduler::Pool pool);

    /// `work` runs only while `owner` lives, and keeps it alive as it runs. Call once, before any request.
    void bind(std::weak_ptr<void> owner, Work work);

    void request();
    void request_at(Instant time);

    /// Runs the work on this thread if it is neither running nor waiting to, and otherwise asks for a run.
    void run_here_if_idle();

private:
    bool claim();
    void post();
    void run();

    std::shared_ptr<Scheduler> scheduler_;
    Scheduler::Pool pool_;
    std::weak_ptr<void> owner_;
    Work work_;

    std::mutex mutex_;
    bool active_ = false;
    bool again_ = false;
    Instant timer_ = Instant::max();
};

}  // namespace millrace::detail
