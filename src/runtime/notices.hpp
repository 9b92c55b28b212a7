#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <millrace/notice.hpp>
#include <string_view>

namespace millrace::detail {

/// Runs a user's callback on this thread, and logs what it throws.
void call_guarded(const std::function<void()>& callback);

/// Hands notices and other callbacks to the user's code, away from the threads that do the work.
class Notices {
public:
    Notices(std::shared_ptr<Scheduler> scheduler, NoticeHandler handler);

    void raise(Notice notice) const;

    void call_back(std::function<void()> callback) const;

    /// Reports an outage once, however many calls meet it.
    void back_end_failed(std::string_view why);
    void back_end_worked();

    /// The bus is disconnecting, so calls that fail from now on are no outage.
    void disconnecting() noexcept { disconnecting_ = true; }

    /// The threads are about to end: from now on a callback runs where it is asked for.
    void close() noexcept { closed_ = true; }

private:
    std::shared_ptr<Scheduler> scheduler_;
    std::shared_ptr<const NoticeHandler> handler_;
    std::atomic<bool> failing_{false};
    std::atomic<bool> disconnecting_{false};
    std::atomic<bool> closed_{false};
};

}  // namespace millrace::detail
