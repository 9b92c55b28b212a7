#pragma once

#include <deque>
#include <map>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <mutex>

#include "transports/log/storage.hpp"

namespace millrace::memory {

/// Logs in this process's memory. Frames are shared with their readers, never copied.
class MemoryStorage final : public log::Storage {
public:
    explicit MemoryStorage(std::shared_ptr<Scheduler> scheduler) noexcept : scheduler_{std::move(scheduler)} {}

    [[nodiscard]] Traits traits() const override;
    log::LogInfo declare(std::string_view name, const QueueOptions* options, Instant deadline) override;
    void remove(log::LogId id, Instant deadline) override;
    std::vector<log::LogStatus> list(std::optional<std::string_view> name, Instant deadline) override;
    log::Deferred count_deferred(log::LogId id, Instant deadline) override;
    std::optional<log::LogInfo> append(const log::Append& append, Instant deadline) override;
    void read(log::LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
              Instant deadline) override;
    log::JournalReply journal(log::LogId id, const log::JournalCall& call, Instant deadline) override;
    std::string snapshot(log::LogId id, Instant deadline) override;
    void trim(log::LogId id, const log::Trim& trim, Instant deadline) override;
    log::Relayed relay(log::LogId id, Instant deadline) override;

private:
    struct Log {
        QueueOptions options;
        log::Mark floor;
        log::Mark head;
        std::map<std::uint64_t, log::StoredFrame> frames;  ///< by the sequence number after their last
        std::multimap<Timestamp, FramePtr> deferred;
        std::deque<log::JournalEntry> journal;  ///< from the entry of the snapshot on
        std::string snapshot;

        [[nodiscard]] bool has_room(std::uint64_t bytes) const noexcept;
        void add(const FramePtr& frame, Timestamp now);
    };

    [[nodiscard]] Log& find(log::LogId id);

    std::shared_ptr<Scheduler> scheduler_;
    std::mutex mutex_;
    std::map<std::string, log::LogId, std::less<>> ids_;
    std::map<log::LogId, Log> logs_;
    log::LogId last_id_ = 0;
};

}  // namespace millrace::memory
