#include "harness/sqlite.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace bench {
namespace {

void check(int status, sqlite3* connection) {
    if (status != SQLITE_OK) {
        throw std::runtime_error{sqlite3_errmsg(connection)};
    }
}

}  // namespace

Sqlite::Statement::Statement(const Sqlite& database, const char* sql) : statement_{nullptr, sqlite3_finalize} {
    sqlite3* const connection = database.connection_.get();
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr), connection);
    statement_.reset(statement);
}

bool Sqlite::Statement::step() {
    if (sqlite3_step(statement_.get()) == SQLITE_ROW) {
        return true;
    }
    check(sqlite3_reset(statement_.get()), sqlite3_db_handle(statement_.get()));
    return false;
}

std::int64_t Sqlite::Statement::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Sqlite::Statement::blob(int column) const {
    return {static_cast<const char*>(sqlite3_column_blob(statement_.get(), column)),
            static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Sqlite::Statement::bind_one(int index, std::int64_t value) {
    check(sqlite3_bind_int64(statement_.get(), index, value), sqlite3_db_handle(statement_.get()));
}

void Sqlite::Statement::bind_one(int index, std::string_view value) {
    check(sqlite3_bind_blob64(statement_.get(), index, value.data(), value.size(), SQLITE_STATIC),
          sqlite3_db_handle(statement_.get()));
}

Sqlite::Sqlite(const std::string& path, int page_bytes, const char* schema) : connection_{nullptr, sqlite3_close} {
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &connection,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status, connection);
    const std::string set_up = fmt::format(
        "PRAGMA page_size = {}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
        "PRAGMA cache_size = -262144; PRAGMA temp_store = MEMORY; {}",
        page_bytes, schema);
    check(sqlite3_exec(connection, set_up.c_str(), nullptr, nullptr, nullptr), connection);
}

}  // namespace bench
