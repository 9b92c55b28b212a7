#include "table_queue.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <millrace/adapter/simple_queue.hpp>
#include <millrace/errors.hpp>
#include <mutex>
#include <variant>

namespace {

using millrace::Duration;
using millrace::Instant;

// AUTOINCREMENT keeps a number from being used again. Each delivery has a new receipt.
constexpr auto schema = R"(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS messages (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT, queue BLOB NOT NULL, bytes BLOB NOT NULL,
        hidden_until INTEGER NOT NULL DEFAULT 0, receipt BLOB);
    CREATE INDEX IF NOT EXISTS messages_in_order ON messages (queue, sequence, hidden_until);)";

class TableQueue final : public millrace::SimpleQueue {
public:
    TableQueue(const std::string& path, std::shared_ptr<millrace::Scheduler> clock) : clock_{std::move(clock)} {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open(path.c_str(), &opened);
        db_.reset(opened);
        sqlite3_busy_timeout(opened, 5000);
        if (status != SQLITE_OK || sqlite3_exec(opened, schema, nullptr, nullptr, nullptr) != SQLITE_OK) {
            throw millrace::SetupError{sqlite3_errmsg(opened)};
        }
    }

    void send(std::string_view queue, std::span<const std::string> messages, Instant deadline) override {
        transact(deadline, [&] {
            for (const std::string& bytes : messages) {
                run("INSERT INTO messages (queue, bytes) VALUES (?, ?)", {queue, bytes});
            }
        });
    }

    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override {
        std::vector<Received> messages;
        transact(deadline, [&] {
            const std::string receipt = std::to_string(clock_->random());
            run("SELECT bytes, sequence, hidden_until FROM messages WHERE queue = ? AND hidden_until <= ? "
                "ORDER BY sequence LIMIT ?",
                {queue, now(), std::int64_t(most)}, [&](sqlite3_stmt* row) {
                    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, 0));
                    messages.push_back({.bytes = {bytes, bytes + sqlite3_column_bytes(row, 0)},
                                        .sequence = std::uint64_t(sqlite3_column_int64(row, 1)),
                                        .receipt = receipt,
                                        .redelivered = sqlite3_column_int64(row, 2) != 0});
                });
            const std::int64_t until = now() + lease.count();
            for (const Received& message : messages) {
                run("UPDATE messages SET hidden_until = ?, receipt = ? WHERE sequence = ?",
                    {until, receipt, std::int64_t(message.sequence)});
            }
        });
        return messages;
    }

    void complete(std::string_view /*queue*/, std::span<const Received> messages, Instant deadline) override {
        transact(deadline, [&] {
            for (const Received& message : messages) {
                run("DELETE FROM messages WHERE sequence = ? AND receipt = ?",
                    {std::int64_t(message.sequence), message.receipt});
            }
        });
    }

    void extend(std::string_view /*queue*/, std::span<Received> messages, Duration lease, Instant deadline) override {
        transact(deadline, [&] {
            const std::int64_t until = lease == Duration::zero() ? 0 : now() + lease.count();
            for (Received& message : messages) {
                run("UPDATE messages SET hidden_until = ? WHERE sequence = ? AND receipt = ?",
                    {until, std::int64_t(message.sequence), message.receipt});
                message.lost = sqlite3_changes(db_.get()) == 0;
            }
        });
    }

private:
    using Value = std::variant<std::int64_t, std::string_view>;

    [[nodiscard]] std::int64_t now() const { return clock_->wall_time().time_since_epoch().count(); }

    // A failure before the commit changes nothing. Of a failed commit, that is not known.
    void transact(Instant deadline, const std::function<void()>& work) {
        const std::lock_guard lock{mutex_};
        const Duration left = std::chrono::ceil<Duration>(deadline - clock_->now());
        sqlite3_busy_timeout(db_.get(), int(std::clamp<Duration::rep>(left.count(), 0, 60'000)));
        try {
            run("BEGIN IMMEDIATE", {});
            work();
            if (sqlite3_exec(db_.get(), "COMMIT", nullptr, nullptr, nullptr) != SQLITE_OK) {
                throw millrace::OutcomeUnknown{sqlite3_errmsg(db_.get())};
            }
        } catch (...) {
            sqlite3_exec(db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
            throw;
        }
    }

    void run(const char* sql, std::initializer_list<Value> values,
             const std::function<void(sqlite3_stmt*)>& each_row = {}) {
        sqlite3_stmt* prepared = nullptr;
        int status = sqlite3_prepare_v2(db_.get(), sql, -1, &prepared, nullptr);
        const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement{prepared, sqlite3_finalize};
        for (int index = 1; status == SQLITE_OK && index <= std::ssize(values); ++index) {
            const Value& value = std::data(values)[index - 1];
            const auto* bytes = std::get_if<std::string_view>(&value);
            status = bytes != nullptr ? sqlite3_bind_blob64(prepared, index, bytes->data(), bytes->size(), nullptr)
                                      : sqlite3_bind_int64(prepared, index, std::get<std::int64_t>(value));
        }
        if (status == SQLITE_OK) {
            while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
                each_row(prepared);
            }
        }
        if (status != SQLITE_DONE) {
            throw millrace::Unavailable{sqlite3_errmsg(db_.get())};
        }
    }

    std::shared_ptr<millrace::Scheduler> clock_;
    std::mutex mutex_;
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db_{nullptr, sqlite3_close};
};

}  // namespace

millrace::Driver table_driver() {
    return {.open = [](millrace::Url& url, const millrace::Services& services) {
        url.expect_no_parameters();
        if (url.path().empty()) {
            throw millrace::UsageError{"write the URL as table:PATH"};
        }
        auto queue = std::make_shared<TableQueue>(url.path(), services.scheduler);
        return millrace::make_back_end(queue, services, {.extends = true, .max_batch = 500});
    }};
}
