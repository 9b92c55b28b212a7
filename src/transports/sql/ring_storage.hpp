#pragma once

#include <memory>
#include <millrace/adapter/scheduler.hpp>

#include "transports/sql/sql_storage.hpp"

namespace millrace::sql {

/// Logs in rings of slots, for a database that updates a row in place and runs one writer at a time.
class RingStorage : public SqlStorage {
public:
    void remove(log::LogId id, Instant deadline) override;
    std::optional<log::LogInfo> append(const log::Append& append, Instant deadline) override;
    void read(log::LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
              Instant deadline) override;
    log::JournalReply journal(log::LogId id, const log::JournalCall& call, Instant deadline) override;
    void trim(log::LogId id, const log::Trim& trim, Instant deadline) override;
    log::Relayed relay(log::LogId id, Instant deadline) override;
    log::Upkeep tidy(bool closing, Instant deadline) override;
    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override;

protected:
    RingStorage(std::shared_ptr<Database> database, std::shared_ptr<Scheduler> scheduler) noexcept
        : SqlStorage{std::move(database)}, scheduler_{std::move(scheduler)} {}

    void define(std::string_view name, const QueueOptions& options, bool replace, Instant deadline) override;

private:
    [[nodiscard]] log::Upkeep shrink_rings(bool closing, Instant deadline);
    [[nodiscard]] bool delete_old_slots(Instant deadline);

    std::shared_ptr<Scheduler> scheduler_;
};

}  // namespace millrace::sql
