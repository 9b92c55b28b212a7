#include "transports/sqlite/file_database.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace millrace::sqlite {
namespace {

using namespace std::chrono_literals;
using sql::Access;

constexpr Duration opening_timeout = 30s;

/// Larger than a busy ring, whose pages are then written to the database once for many laps.
constexpr int wal_bytes = 32 * 1024 * 1024;

/// Small commits keep to the start of the WAL, since syncing a file that grows takes twice as long.
constexpr int wal_commits = 512;

constexpr std::uint64_t free_bytes_kept = std::uint64_t{1} << 20U;

/// The most that one transaction may have to move to shrink the file.
constexpr std::uint64_t most_bytes_moved = std::uint64_t{32} << 20U;

constexpr std::string_view tables =
#include "schema.sql.inc"
    ;

/// They take effect only in a new file. Smaller pages would favour single commits, and larger ones batches.
constexpr std::string_view new_file_settings = "PRAGMA page_size = 16384;\nPRAGMA auto_vacuum = INCREMENTAL;\n";

std::int64_t installed_version(sql::Session& session) {
    std::int64_t version = 0;
    bool installed = false;
    session.run("has_schema", {}, [&installed](const sql::Row&) { installed = true; });
    if (installed) {
        session.run("schema_version", {}, [&version](const sql::Row& row) { version = row.integer(0); });
    }
    return version;
}

template <class Work>
void in_transaction(Connection& connection, std::string_view begin, const Work& work) {
    connection.run(begin);
    try {
        work(connection);
        connection.run("commit");
    } catch (...) {
        if (connection.in_transaction()) {
            connection.run("rollback");
        }
        throw;
    }
}

}  // namespace

std::string schema() { return fmt::format("{}BEGIN;\n\n{}\nCOMMIT;\n", new_file_settings, tables); }

FileDatabase::FileDatabase(const std::string& path, sql::Settings settings)
    : path_{path}, settings_{settings}, writer_{path, settings.install}, reader_{path, false} {
    const Instant deadline = real_now() + opening_timeout;
    bool install = false;
    writer_.take_turn(deadline, [&](Connection& connection) -> std::optional<Instant> {
        install = settings_.must_install(installed_version(connection));
        if (connection.execute("PRAGMA page_count") == "0") {
            connection.execute(std::string{new_file_settings});
        }
        if (connection.execute("PRAGMA journal_mode = WAL") != "wal") {
            throw SetupError{fmt::format("SQLite cannot put {} in WAL mode, which needs a local file system",
                                         detail::quoted(path_))};
        }
        connection.checkpoint_every(wal_commits, wal_bytes / std::stoi(connection.execute("PRAGMA page_size")));
        // The last of these reads the file, which makes its -shm.
        connection.execute(
            fmt::format("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192;"
                        "PRAGMA journal_size_limit = {}; PRAGMA schema_version",
                        2 * wal_bytes));
        return std::nullopt;
    });
    lock_owner_.emplace(path_);
    if (install) {
        write(Access::write, deadline, [this](Connection& connection) {
            if (settings_.must_install(installed_version(connection))) {
                connection.execute(std::string{tables});
            }
        });
    }
}

void FileDatabase::transact(Access access, Instant deadline, const std::function<void(sql::Session&)>& work) {
    if (access != Access::read) {
        write(access, deadline, std::cref(work));
        return;
    }
    reader_.take_turn(deadline, [&work](Connection& connection) -> std::optional<Instant> {
        in_transaction(connection, "begin_read", work);
        return std::nullopt;
    });
}

void FileDatabase::write(Access access, Instant deadline, const std::function<void(Connection&)>& work) {
    check_caller();
    std::optional<Instant> since;
    writer_.take_turn(deadline, [&](Connection& connection) -> std::optional<Instant> {
        if (sync_failure_) {
            throw SetupError{*sync_failure_ + "; what the disk holds is in doubt, so open the bus anew"};
        }
        const Instant began = real_now();
        if (began - sharing_checked_ > 1s) {
            shared_with_application_ = false;
            connection.run("has_other_tables", {}, [this](const sql::Row&) { shared_with_application_ = true; });
            sharing_checked_ = began;
        }
        if (const Instant allowed = courtesy_.admit(began); shared_with_application_ && allowed > began) {
            since.reset();
            return allowed;
        }
        courtesy_.spend(began - since.value_or(began));
        since = began;
        if (const bool syncs = access == Access::write && !settings_.relaxed; syncs != syncing_) {
            connection.execute(syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
            syncing_ = syncs;
        }
        try {
            // The lock is taken first: a read that becomes a write fails at once if anyone wrote in between.
            in_transaction(connection, "begin_write", work);
        } catch (const OutcomeUnknown& error) {
            sync_failure_ = error.what();
            throw;
        }
        courtesy_.spend(real_now() - began);
        return std::nullopt;
    });
}

// An incremental vacuum searches the free list for each page, which takes minutes for gigabytes. A full one does
// not, but moves all that it has to in one transaction.
bool FileDatabase::release_pages(Instant deadline) {
    std::uint64_t free_bytes = 0;
    std::uint64_t used_bytes = 0;
    run(Access::read, deadline, "free_bytes", {}, [&](const sql::Row& row) {
        free_bytes = row.count(0);
        used_bytes = row.count(1);
    });
    if (free_bytes <= std::max(free_bytes_kept, used_bytes / 2)) {
        return false;
    }
    check_caller();
    if (used_bytes <= most_bytes_moved) {
        execute("PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL", deadline);
    } else {
        write(Access::hint, deadline,
              [](Connection& connection) { connection.execute("PRAGMA incremental_vacuum(256)"); });
    }
    execute("PRAGMA wal_checkpoint(TRUNCATE)", deadline);  // Only now does the file shrink.
    return true;
}

void FileDatabase::execute(const std::string& sql, Instant deadline) {
    writer_.take_turn(deadline, [&sql](Connection& connection) -> std::optional<Instant> {
        connection.execute(sql);
        return std::nullopt;
    });
}

void FileDatabase::check_caller() const {
    if (lock_owner_ && lock_owner_->is_this_thread()) {
        throw UsageError{fmt::format(
            "this thread has a write transaction open on {}, so the call would wait for itself: commit first",
            detail::quoted(path_))};
    }
}

void FileDatabase::close() {
    reader_.close(real_now() + opening_timeout);
    writer_.close(real_now() + opening_timeout);
}

}  // namespace millrace::sqlite
