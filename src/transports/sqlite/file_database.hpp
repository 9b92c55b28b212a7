#pragma once

#include <optional>
#include <string>

#include "transports/sql/database.hpp"
#include "transports/sql/settings.hpp"
#include "transports/sqlite/courtesy.hpp"
#include "transports/sqlite/line.hpp"
#include "transports/sqlite/lock_owner.hpp"

namespace millrace::sqlite {

[[nodiscard]] std::string schema();

/// A database file, with one connection that writes and one that reads, so that no read waits for a commit.
class FileDatabase final : public sql::Database {
public:
    /// Opens the file, sets it up, and installs or verifies the schema. Call watch_write_locks() first.
    FileDatabase(const std::string& path, sql::Settings settings);

    void transact(sql::Access access, Instant deadline, const std::function<void(sql::Session&)>& work) override;

    /// Returns some free pages to the file system, and says whether it did.
    bool release_pages(Instant deadline);

    /// Throws UsageError if this thread has a write transaction open on the file.
    void check_caller() const;

    void close();

private:
    void write(sql::Access access, Instant deadline, const std::function<void(Connection&)>& work);
    void execute(const std::string& sql, Instant deadline);

    std::string path_;
    sql::Settings settings_;
    Line writer_;
    Line reader_;
    std::optional<LockOwner> lock_owner_;

    // Touched only in the writer's turn.
    Courtesy courtesy_;
    bool shared_with_application_ = false;
    Instant sharing_checked_{};
    bool syncing_ = true;
    std::optional<std::string> sync_failure_;
};

}  // namespace millrace::sqlite
