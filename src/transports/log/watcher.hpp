#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "adapter/serial_task.hpp"
#include "transports/log/storage.hpp"

namespace millrace::log {

/// Gathers the changes to a log until its reader takes them.
class Doorbell {
public:
    /// One that does not gather wakes its reader at every ring.
    explicit Doorbell(std::function<void()> wake, bool gathers = true) : wake_{std::move(wake)}, gathers_{gathers} {}

    void ring(Change change) {
        if (!gathers_ || (pending_.fetch_or(change) & change) != change) {
            wake_();
        }
    }

    [[nodiscard]] Change take() noexcept { return pending_.exchange(0); }

private:
    std::function<void()> wake_;
    bool gathers_;
    std::atomic<Change> pending_{0};
};

/// Rings this process's readers when their logs change: directly, on an announcement, or after one poll of them all.
class Watcher {
public:
    Watcher(Storage& storage, const std::shared_ptr<Scheduler>& scheduler);
    void start(const std::weak_ptr<void>& owner);

    /// Rings `bell` for as long as it lives.
    void watch(LogId log, const std::shared_ptr<Doorbell>& bell);

    void ring(Announcement announcement, const Doorbell* except = nullptr);
    void close();

private:
    struct Watched {
        std::vector<std::weak_ptr<Doorbell>> bells;
        std::optional<Pulse> seen;
    };

    Instant poll();
    [[nodiscard]] std::vector<LogId> watched_logs();
    [[nodiscard]] std::vector<Announcement> compare(const std::vector<LogId>& logs, const std::vector<Pulse>& pulses);

    Storage* storage_;
    std::shared_ptr<Scheduler> scheduler_;
    Storage::Traits traits_;
    detail::SerialTask polling_;
    std::once_flag listening_;
    Instant last_change_;

    std::mutex mutex_;
    std::map<LogId, Watched> watched_;
    std::vector<LogId> logs_;  ///< the keys of watched_, as of the last time that they were pruned
    Instant pruned_ = Instant::min();
    bool closed_ = false;
};

}  // namespace millrace::log
