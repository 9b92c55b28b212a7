#include "transports/sqlite/file_database.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/text.hpp"

namespace millrace::sqlite {
namespace {

using namespace std::chrono_literals;
using sql::Access;

constexpr Duration opening_timeout = 30s;
constexpr std::int64_t wal_bytes = std::int64_t{8} << 20U;
constexpr std::uint64_t free_bytes_kept = std::uint64_t{1} << 20U;

/// Locks are waited for in real time, whatever clock the bus has.
Instant now() { return std::chrono::steady_clock::now(); }

std::int64_t installed_version(sql::Session& session) {
    std::int64_t version = 0;
    bool installed = false;
    session.run("has_schema", {}, [&installed](const sql::Row&) { installed = true; });
    if (installed) {
        session.run("schema_version", {}, [&version](const sql::Row& row) { version = row.integer(0); });
    }
    return version;
}

constexpr std::string_view tables =
#include "schema.sql.inc"
    ;

/// They take effect only in a new file.
constexpr std::string_view new_file_settings = "PRAGMA page_size = 8192;\nPRAGMA auto_vacuum = INCREMENTAL;\n";

}  // namespace

std::string schema() { return fmt::format("{}BEGIN;\n\n{}\nCOMMIT;\n", new_file_settings, tables); }

FileDatabase::FileDatabase(const std::string& path, sql::Settings settings) : path_{path}, settings_{settings} {
    watch_write_locks();
    connection_ = std::make_unique<Connection>(path, settings.install);
    set_up(now() + opening_timeout);
}

void FileDatabase::set_up(Instant deadline) {
    bool install = false;
    transact(Access::read, deadline,
             [&](sql::Session& session) { install = settings_.must_install(installed_version(session)); });
    in_turn(deadline, [this]() -> std::optional<Instant> {
        if (connection_->execute("PRAGMA page_count") == "0") {
            connection_->execute(std::string{new_file_settings});
        }
        if (connection_->execute("PRAGMA journal_mode = WAL") != "wal") {
            throw SetupError{fmt::format("SQLite cannot put {} in WAL mode, which needs a local file system",
                                         detail::quoted(path_))};
        }
        const std::int64_t page_size = std::stoll(connection_->execute("PRAGMA page_size"));
        connection_->execute(
            fmt::format("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192;"
                        "PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
                        wal_bytes / page_size, 2 * wal_bytes));
        return std::nullopt;
    });
    transact(Access::read, deadline, installed_version);  // Makes the -shm file.
    lock_owner_.emplace(path_);
    if (install) {
        transact(Access::write, deadline, [this](sql::Session& session) {
            if (settings_.must_install(installed_version(session))) {
                connection_->execute(std::string{tables});
            }
        });
    }
}

void FileDatabase::transact(Access access, Instant deadline, const std::function<void(sql::Session&)>& work) {
    if (access == Access::read) {
        in_turn(deadline, [&]() -> std::optional<Instant> {
            attempt(access, work);
            return std::nullopt;
        });
        return;
    }
    check_caller();
    std::optional<Instant> since;
    in_turn(deadline, [&]() -> std::optional<Instant> {
        const Instant began = now();
        if (began - sharing_checked_ > 1s) {
            shared_with_application_ = false;
            connection_->run("has_other_tables", {}, [this](const sql::Row&) { shared_with_application_ = true; });
            sharing_checked_ = began;
        }
        if (const Instant allowed = courtesy_.admit(began); shared_with_application_ && allowed > began) {
            since.reset();
            return allowed;
        }
        courtesy_.spend(began - since.value_or(began));
        since = began;
        attempt(access, work);
        courtesy_.spend(now() - began);
        return std::nullopt;
    });
}

void FileDatabase::attempt(Access access, const std::function<void(sql::Session&)>& work) {
    if (access != Access::read) {
        if (sync_failure_) {
            throw SetupError{*sync_failure_ + "; what the disk holds is in doubt, so open the bus anew"};
        }
        if (const bool syncs = access == Access::write && !settings_.relaxed; syncs != syncing_) {
            connection_->execute(syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
            syncing_ = syncs;
        }
    }
    // The write lock is taken first: a read that becomes a write fails at once if anyone wrote in between.
    connection_->run(access == Access::read ? "begin_read" : "begin_write");
    const auto roll_back = [this] {
        if (connection_->in_transaction()) {
            connection_->run("rollback");
        }
    };
    try {
        work(*connection_);
        connection_->run("commit");
    } catch (const OutcomeUnknown& error) {
        sync_failure_ = error.what();
        roll_back();
        throw;
    } catch (...) {
        roll_back();
        throw;
    }
}

void FileDatabase::in_turn(Instant deadline, const std::function<std::optional<Instant>()>& work) {
    for (const Instant began = now();;) {
        if (!turnstile_.try_lock_until(deadline)) {
            throw Unavailable{fmt::format("SQLite, {}: earlier transactions took too long", detail::quoted(path_))};
        }
        std::optional<Instant> later;
        try {
            const std::lock_guard turn{turnstile_, std::adopt_lock};
            if (!connection_) {
                throw Unavailable{"the bus is closed"};
            }
            later = work();
        } catch (const Busy&) {
            if (now() >= deadline) {
                throw;
            }
            later = now() + std::clamp<Instant::duration>((now() - began) / 64, 50us, 5ms);
        }
        if (!later) {
            return;
        }
        std::this_thread::sleep_until(*later);
    }
}

bool FileDatabase::release_pages(Instant deadline) {
    std::uint64_t free_bytes = 0;
    run(Access::read, deadline, "free_bytes", {}, [&free_bytes](const sql::Row& row) { free_bytes = row.count(0); });
    if (free_bytes <= free_bytes_kept) {
        return false;
    }
    transact(Access::hint, deadline,
             [this](sql::Session&) { connection_->execute("PRAGMA incremental_vacuum(2048)"); });
    in_turn(deadline, [this]() -> std::optional<Instant> {
        connection_->execute("PRAGMA wal_checkpoint(PASSIVE)");  // Only now does the file shrink.
        return std::nullopt;
    });
    return true;
}

void FileDatabase::check_caller() const {
    if (lock_owner_ && lock_owner_->is_this_thread()) {
        throw UsageError{fmt::format(
            "this thread has a write transaction open on {}, so the call would wait for itself: commit first",
            detail::quoted(path_))};
    }
}

void FileDatabase::close() {
    if (turnstile_.try_lock_until(now() + opening_timeout)) {
        const std::lock_guard turn{turnstile_, std::adopt_lock};
        connection_.reset();
    }
}

}  // namespace millrace::sqlite
