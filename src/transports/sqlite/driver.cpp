#include <millrace/adapter/driver.hpp>

#include "transports/log/log_transport.hpp"
#include "transports/sql/ring_storage.hpp"
#include "transports/sqlite/file_database.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

class SqliteStorage final : public sql::RingStorage {
public:
    SqliteStorage(const std::shared_ptr<sqlite::FileDatabase>& file, std::shared_ptr<Scheduler> scheduler, bool durable)
        : RingStorage{file, std::move(scheduler)}, file_{file}, durable_{durable} {}

    [[nodiscard]] Traits traits() const override {
        return {.capabilities = {.durable = durable_, .packs_frames = true, .settle_interval = 10ms},
                .fastest_poll = 1ms,
                .slowest_poll = 50ms,
                .trim_bytes = std::uint64_t{2} << 20U};
    }

    // data_version changes only when something is committed.
    std::optional<std::vector<log::Pulse>> poll(std::span<const log::LogId> logs, Instant deadline) override {
        std::optional<std::vector<log::Pulse>> pulses;
        std::int64_t version = 0;
        file_->transact(sql::Access::read, deadline, [&](sql::Session& session) {
            session.run("data_version", {}, [&version](const sql::Row& row) { version = row.integer(0); });
            if (version != polled_version_) {
                pulses.emplace();
                for (const log::LogId id : logs) {
                    session.run("pulse", {id}, [&](const sql::Row& row) { pulses->push_back(sql::read_pulse(row)); });
                }
            }
        });
        polled_version_ = version;
        return pulses;
    }

    log::Upkeep tidy(bool closing, Instant deadline) override {
        const log::Upkeep state = RingStorage::tidy(closing, deadline);
        return state != log::Upkeep::more && file_->release_pages(deadline) ? log::Upkeep::more : state;
    }

    void check_caller() const override { file_->check_caller(); }
    void close() override { file_->close(); }

private:
    std::shared_ptr<sqlite::FileDatabase> file_;
    bool durable_;
    std::int64_t polled_version_ = -1;
};

BackEnd open(Url& url, const Services& services) {
    const sql::Settings settings = sql::Settings::take_from(url);
    url.expect_no_parameters();
    const std::string path = url.path();
    if (path.empty() || path == ":memory:") {
        throw UsageError{"a SQLite URL needs a file, as in sqlite:shop.db; for a bus in memory, use memory:"};
    }
    sqlite::watch_write_locks();
    const auto storage = std::make_shared<SqliteStorage>(std::make_shared<sqlite::FileDatabase>(path, settings),
                                                         services.scheduler, !settings.relaxed);
    return {log::make_transport(storage, services), storage};
}

}  // namespace

Driver sqlite_driver() { return {open, sqlite::schema}; }

}  // namespace millrace
