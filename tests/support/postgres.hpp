#pragma once

#include <string>
#include <string_view>

#include "support/temp_dir.hpp"

/// Leaves the test, or its SetUp, unless the shared PostgreSQL server is named. That is a skip, but a failure in CI.
#define MILLRACE_REQUIRE_POSTGRES()              \
    if (!::millrace::test::require_postgres()) { \
        return;                                  \
    }

namespace millrace::test {

/// True if MILLRACE_TEST_POSTGRES_URL is set. Otherwise marks the running test as skipped, or as failed if CI is set.
[[nodiscard]] bool require_postgres();

/// A new, empty database on the shared server, dropped when this object goes.
class PostgresDatabase {
public:
    PostgresDatabase();
    ~PostgresDatabase();
    PostgresDatabase(const PostgresDatabase&) = delete;
    PostgresDatabase& operator=(const PostgresDatabase&) = delete;

    [[nodiscard]] const std::string& name() const noexcept { return name_; }
    [[nodiscard]] const std::string& url() const noexcept { return url_; }

private:
    std::string name_;
    std::string url_;
};

/// A running server that belongs to one test, which may kill it. Starting one takes a second or two.
class PostgresServer {
public:
    PostgresServer();
    ~PostgresServer();
    PostgresServer(const PostgresServer&) = delete;
    PostgresServer& operator=(const PostgresServer&) = delete;

    [[nodiscard]] const std::string& url() const noexcept { return url_; }

    /// Sends SIGKILL to all its processes, and keeps its data.
    void kill() const;

    /// Returns once it has recovered, at the same URL.
    void start() const;

    /// Runs `scripts/services ACTION SERVICE` on this instance, and returns the last line that it printed.
    std::string services(std::string_view action, std::string_view service) const;

private:
    TempDir folder_;
    std::string url_;
};

/// Runs statements on a connection of their own, and returns the first value of the last result, if it has one.
std::string run_postgres_sql(const std::string& url, const std::string& sql);

}  // namespace millrace::test
