#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <millrace/millrace.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hazards/sql_session.hpp"
#include "support/postgres.hpp"
#include "support/tcp_proxy.hpp"
#include "support/temp_dir.hpp"

namespace millrace::test::hazards {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

using Bodies = std::vector<std::string>;
using TextQueue = Queue<std::string>;
using TextMessage = Message<std::string>;

/// How long to wait for what should happen at once.
inline constexpr Duration patience = 30s;

/// Polls until `condition` holds. False if patience runs out first.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// `PREFIX0`, `PREFIX1` and so on.
[[nodiscard]] Bodies numbered(const std::string& prefix, std::size_t count);

/// Numbered bodies of `size` bytes that do not compress.
[[nodiscard]] Bodies noise(std::size_t count, std::size_t size);

/// Makes a commit, and so a frame, of each.
void publish_each(const TextQueue& queue, const Bodies& bodies, const PublishOptions& options = {});

[[nodiscard]] bool is_empty(const TextQueue& queue);

/// Consumes until the queue holds nothing, not even a scheduled message.
Bodies take_all(const TextQueue& queue);

/// Consumes `count` messages.
Bodies take(const TextQueue& queue, std::size_t count);

[[nodiscard]] std::string with_parameter(const std::string& url, const std::string& parameter);
[[nodiscard]] std::string with_user(const std::string& url, const std::string& user);
[[nodiscard]] std::uint16_t port_of(const std::string& url);
[[nodiscard]] std::string through(const TcpProxy& proxy, const std::string& url);

/// Collects the bodies that handlers are given.
class Inbox {
public:
    void add(const std::string& body);
    [[nodiscard]] Bodies bodies() const;
    [[nodiscard]] std::size_t size() const;
    [[nodiscard]] bool has(const std::string& body) const;
    Consumer consume(const TextQueue& queue, const ConsumeOptions& options = {});

private:
    mutable std::mutex mutex_;
    Bodies bodies_;
};

/// Holds handlers back. It gives way when patience runs out, so that a failed test still ends.
class Gate {
public:
    void wait();
    void open() noexcept { open_ = true; }
    [[nodiscard]] bool reached() const noexcept { return reached_; }

private:
    std::atomic<bool> open_{false};
    std::atomic<bool> reached_{false};
};

/// Opens buses and collects their notices. A background error fails the test.
class HazardTest : public testing::Test {
protected:
    void TearDown() override;

    Bus connect_to(const std::string& url, const PublishLimits& limits = {});
    [[nodiscard]] std::vector<Notice> notices(Notice::Kind kind) const;
    [[nodiscard]] bool noticed(Notice::Kind kind) const { return !notices(kind).empty(); }

private:
    mutable std::mutex mutex_;
    std::vector<Notice> notices_;
};

/// Gives each test a new database.
class DatabaseTest : public HazardTest {
protected:
    void use_sqlite();
    void use_postgres();

    [[nodiscard]] bool on_postgres() const noexcept { return postgres_.has_value(); }
    [[nodiscard]] const std::string& url() const noexcept { return url_; }
    [[nodiscard]] const TempDir& folder() const noexcept { return folder_; }
    [[nodiscard]] std::filesystem::path file() const { return folder_ / "bus.db"; }
    Bus connect() { return connect_to(url_); }

    /// As connect(), with PostgreSQL's segments reused almost at once.
    Bus connect_recycling() { return connect_to(on_postgres() ? with_parameter(url_, "reuse_after=100ms") : url_); }

    /// Runs statements on a connection that lasts as long as the test.
    std::string sql(const std::string& statements);
    [[nodiscard]] std::int64_t number(const std::string& query) { return std::stoll(sql(query)); }

    /// Waits until a PostgreSQL session is blocked by a lock of the connection that sql() uses.
    [[nodiscard]] bool someone_waits_for_us();

private:
    TempDir folder_;
    std::optional<PostgresDatabase> postgres_;
    std::string url_;
    std::optional<SqlSession> session_;
};

class SqliteTest : public DatabaseTest {
protected:
    void SetUp() override { use_sqlite(); }
};

class PostgresTest : public DatabaseTest {
protected:
    void SetUp() override { use_postgres(); }
};

class EachDatabaseTest : public DatabaseTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override { GetParam() == "postgres" ? use_postgres() : use_sqlite(); }
};

/// Gives each test a PostgreSQL server that it may reconfigure or kill.
class OwnServerTest : public HazardTest {
protected:
    void SetUp() override;

    [[nodiscard]] const PostgresServer& server() const { return server_.value(); }
    [[nodiscard]] const std::string& url() const { return server().url(); }
    std::string as_superuser(const std::string& statements) const;

private:
    std::optional<PostgresServer> server_;
};

}  // namespace millrace::test::hazards

#define MILLRACE_ON_EACH_DATABASE(suite)                                     \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("sqlite", "postgres"), \
                             [](const auto& database) { return database.param; })
