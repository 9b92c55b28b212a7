#pragma once

#include <memory>
#include <millrace/errors.hpp>
#include <string>
#include <unordered_map>

#include "transports/sql/database.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace millrace::sqlite {

/// Another connection holds a lock. Nothing was changed.
class Busy : public Unavailable {
public:
    using Unavailable::Unavailable;
};

/// One open database file and its prepared statements. For one thread at a time. It never waits for a lock.
class Connection final : public sql::Session {
public:
    Connection(std::string path, bool create);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    virtual ~Connection();

    std::int64_t run(std::string_view name, sql::Values values = {}, const sql::RowVisitor& visit = {}) override;

    /// Runs SQL that is not worth preparing, and returns the last value that it gives.
    std::string execute(const std::string& sql);

    /// Checkpoints the WAL after so many of this connection's commits, or at so many pages, whichever is sooner.
    void checkpoint_every(int commits, int pages);

    [[nodiscard]] bool in_transaction() const noexcept;

private:
    [[nodiscard]] sqlite3_stmt* prepared(std::string_view name);
    void check(int code) const;

    std::string path_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
    int checkpoint_commits_ = 0;
    int checkpoint_pages_ = 0;
    int commits_ = 0;
    std::unordered_map<std::string_view, sqlite3_stmt*> statements_;  ///< by names, which are literals
};

}  // namespace millrace::sqlite
