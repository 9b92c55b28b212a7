#include "transports/sqlite/connection.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <system_error>

#include "core/check.hpp"
#include "core/text.hpp"
#include "transports/sql/script.hpp"

namespace millrace::sqlite {
namespace {

const sql::Script& script() {
    static const auto* const statements = new sql::Script{
#include "statements.sql.inc"
    };
    return *statements;
}

class StatementRow final : public sql::Row {
public:
    explicit StatementRow(sqlite3_stmt* statement) noexcept : statement_{statement} {}
    virtual ~StatementRow() { sqlite3_reset(statement_); }  // An open statement would hold back checkpoints.
    StatementRow(const StatementRow&) = delete;
    StatementRow& operator=(const StatementRow&) = delete;

    [[nodiscard]] bool null(int column) const override {
        return sqlite3_column_type(statement_, column) == SQLITE_NULL;
    }
    [[nodiscard]] std::int64_t integer(int column) const override { return sqlite3_column_int64(statement_, column); }
    [[nodiscard]] Timestamp time(int column) const override { return Timestamp{Duration{integer(column)}}; }

    [[nodiscard]] std::string_view bytes(int column) const override {
        const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
        return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
    }

private:
    sqlite3_stmt* statement_;
};

/// SQLite takes a null pointer for NULL, whatever the length.
const char* non_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int bind(sqlite3_stmt* statement, int index, const sql::Value::Variant& value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
        return sqlite3_bind_int64(statement, index, *number);
    }
    if (const auto* blob = std::get_if<sql::Blob>(&value)) {
        return sqlite3_bind_blob64(statement, index, non_null(blob->bytes), blob->bytes.size(), SQLITE_STATIC);
    }
    if (const auto* text = std::get_if<std::string_view>(&value)) {
        return sqlite3_bind_text64(statement, index, non_null(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    detail::check(std::holds_alternative<std::monostate>(value), "SQLite has no arrays");
    return sqlite3_bind_null(statement, index);
}

}  // namespace

Connection::Connection(std::string path, bool create) : path_{std::move(path)}, database_{nullptr, sqlite3_close_v2} {
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE | (create ? SQLITE_OPEN_CREATE : 0);
    sqlite3* opened = nullptr;
    // With a leading slash or dot, no name means anything special to SQLite.
    const int code = sqlite3_open_v2((path_.starts_with('/') ? path_ : "./" + path_).c_str(), &opened, flags, nullptr);
    database_.reset(opened);
    check(code);
    sqlite3_extended_result_codes(opened, 1);
}

Connection::~Connection() {
    for (const auto& statement : statements_) {
        sqlite3_finalize(statement.second);
    }
}

std::int64_t Connection::run(std::string_view name, sql::Values values, const sql::RowVisitor& visit) {
    sqlite3_stmt* statement = prepared(name);
    const StatementRow row{statement};
    int index = 0;
    for (const sql::Value& value : values) {
        check(bind(statement, ++index, value.variant()));
    }
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        if (visit) {
            visit(row);
        }
    }
    check(code);
    return sqlite3_changes(database_.get());
}

std::string Connection::execute(const std::string& sql) {
    std::string last;
    const auto keep = [](void* into, int columns, char** values, char** /*names*/) {
        *static_cast<std::string*>(into) = columns > 0 && values[0] != nullptr ? values[0] : "";
        return 0;
    };
    check(sqlite3_exec(database_.get(), sql.c_str(), keep, &last, nullptr));
    return last;
}

void Connection::checkpoint_every(int commits, int pages) {
    checkpoint_commits_ = commits;
    checkpoint_pages_ = pages;
    const auto after_commit = [](void* argument, sqlite3* database, const char* name, int wal_pages) {
        auto& self = *static_cast<Connection*>(argument);
        if (++self.commits_ >= self.checkpoint_commits_ || wal_pages >= self.checkpoint_pages_) {
            self.commits_ = 0;
            sqlite3_wal_checkpoint(database, name);  // The commit stands whatever comes of this.
        }
        return SQLITE_OK;
    };
    sqlite3_wal_hook(database_.get(), after_commit, this);
}

bool Connection::in_transaction() const noexcept { return sqlite3_get_autocommit(database_.get()) == 0; }

sqlite3_stmt* Connection::prepared(std::string_view name) {
    sqlite3_stmt*& statement = statements_[name];
    if (statement == nullptr) {
        check(sqlite3_prepare_v3(database_.get(), script()[name].c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement,
                                 nullptr));
    }
    return statement;
}

void Connection::check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_DONE) [[likely]] {
        return;
    }
    const int kind = code & 0xFF;
    std::string text = fmt::format("SQLite, {}: {}", detail::quoted(path_), sqlite3_errmsg(database_.get()));
    if (const int cause = sqlite3_system_errno(database_.get());
        cause != 0 && (kind == SQLITE_CANTOPEN || kind == SQLITE_IOERR)) {
        text += fmt::format(" ({})", std::generic_category().message(cause));
    }
    switch (kind) {
        case SQLITE_BUSY:
        case SQLITE_PROTOCOL:
            throw Busy{text};
        case SQLITE_FULL:
        case SQLITE_NOMEM:
        case SQLITE_IOERR:
            if (code == SQLITE_IOERR_FSYNC) {
                throw OutcomeUnknown{text};
            }
            throw Unavailable{text};
        default:
            throw SetupError{text};
    }
}

}  // namespace millrace::sqlite
