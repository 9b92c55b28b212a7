#pragma once

#include <memory>
#include <millrace/adapter/store.hpp>

#include "transports/log/storage.hpp"
#include "transports/sql/database.hpp"

namespace millrace::sql {

/// The calls that are the same named statements on every database.
class SqlStorage : public log::Storage, public Store {
public:
    log::LogInfo declare(std::string_view name, const QueueOptions* options, Instant deadline) override;
    std::vector<log::LogStatus> list(std::optional<std::string_view> name, Instant deadline) override;
    log::Deferred count_deferred(log::LogId id, Instant deadline) override;
    std::string snapshot(log::LogId id, Instant deadline) override;
    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override;

protected:
    explicit SqlStorage(std::shared_ptr<Database> database) noexcept : database_{std::move(database)} {}

    /// Creates a log and its journal if there is none of that name, and otherwise sets its options if `replace`.
    virtual void define(std::string_view name, const QueueOptions& options, bool replace, Instant deadline) = 0;

    [[nodiscard]] Database& database() const noexcept { return *database_; }

private:
    std::shared_ptr<Database> database_;
};

[[nodiscard]] std::string_view name_of(WhenFull policy);

/// Reads three columns: id, max_bytes, when_full.
[[nodiscard]] log::LogInfo read_info(const Row& row, int first = 0);

/// Reads the columns next_sequence, next_bytes, count, size, at, data.
[[nodiscard]] log::StoredFrame read_frame(const Row& row);

/// Reads the columns of read_frame, then batch and seen.
[[nodiscard]] log::JournalEntry read_entry(const Row& row);

/// Reads the columns id, head, version, due.
[[nodiscard]] log::Pulse read_pulse(const Row& row);

}  // namespace millrace::sql
