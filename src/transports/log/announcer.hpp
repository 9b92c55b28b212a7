#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "adapter/serial_task.hpp"
#include "transports/log/storage.hpp"

namespace millrace::log {

/// Tells other processes of changes, outside the transactions that made them: at once when quiet, and merged to a
/// bounded rate when busy.
class Announcer {
public:
    Announcer(Storage& storage, const std::shared_ptr<Scheduler>& scheduler);
    void start(const std::weak_ptr<void>& owner);

    void announce(Announcement announcement);

    /// Sends what is waiting, on this thread.
    void flush();

private:
    Instant run();

    Storage* storage_;
    std::shared_ptr<Scheduler> scheduler_;
    bool enabled_;
    detail::SerialTask task_;
    Instant paid_until_;

    std::mutex sending_;
    std::mutex mutex_;
    std::map<LogId, Change> waiting_;
    bool scheduled_ = false;
};

}  // namespace millrace::log
