#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/sql/database.hpp"
#include "transports/sql/settings.hpp"
#include "transports/sqlite/connection.hpp"
#include "transports/sqlite/courtesy.hpp"
#include "transports/sqlite/lock_owner.hpp"
#include "transports/sqlite/turnstile.hpp"

namespace millrace::sqlite {

[[nodiscard]] std::string schema();

/// One connection to a database file, which the bus's threads take in turn.
class FileDatabase final : public sql::Database {
public:
    /// Opens the file, sets it up, and installs or verifies the schema.
    FileDatabase(const std::string& path, sql::Settings settings);

    void transact(sql::Access access, Instant deadline, const std::function<void(sql::Session&)>& work) override;

    /// Returns some free pages to the file system, and says whether there were any to return.
    bool release_pages(Instant deadline);

    /// Throws UsageError if this thread has a write transaction open on the file.
    void check_caller() const;

    void close();

private:
    void set_up(Instant deadline);
    void attempt(sql::Access access, const std::function<void(sql::Session&)>& work);

    /// Runs `work` in this thread's turn, again and again while the file is locked. `work` may name a later time.
    void in_turn(Instant deadline, const std::function<std::optional<Instant>()>& work);

    std::string path_;
    sql::Settings settings_;
    Turnstile turnstile_;
    std::unique_ptr<Connection> connection_;
    std::optional<LockOwner> lock_owner_;
    Courtesy courtesy_;
    bool shared_with_application_ = false;
    Instant sharing_checked_{};
    bool syncing_ = true;
    std::optional<std::string> sync_failure_;
};

}  // namespace millrace::sqlite
