#include "support/postgres.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <random>
#include <stdexcept>

#include "support/process.hpp"

#ifdef MILLRACE_WITH_POSTGRES
#include <libpq-fe.h>
#endif

namespace millrace::test {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string shared_url() { return variable("MILLRACE_TEST_POSTGRES_URL"); }

std::string with_database(const std::string& url, const std::string& name) {
    const auto query = std::min(url.find('?'), url.size());
    const auto path = std::min(url.find('/', url.find("//") + 2), query);
    return fmt::format("{}/{}{}", url.substr(0, path), name, url.substr(query));
}

void report_missing_server() {
    constexpr auto advice = "set MILLRACE_TEST_POSTGRES_URL to what `scripts/services start postgres` prints";
    if (variable("CI").empty()) {
        GTEST_SKIP() << advice;
    }
    GTEST_FAIL() << advice;
}

}  // namespace

bool require_postgres() {
    if (shared_url().empty()) {
        report_missing_server();
        return false;
    }
    return true;
}

PostgresDatabase::PostgresDatabase()
    : name_{fmt::format("millrace_test_{:08x}", std::random_device{}())}, url_{with_database(shared_url(), name_)} {
    run_postgres_sql(shared_url(), "CREATE DATABASE " + name_);
}

PostgresDatabase::~PostgresDatabase() {
    EXPECT_NO_THROW(run_postgres_sql(shared_url(), "DROP DATABASE " + name_ + " WITH (FORCE)"));
}

PostgresServer::PostgresServer() : url_{services("start", "postgres")} {}

PostgresServer::~PostgresServer() { EXPECT_NO_THROW(services("stop", "postgres")); }

void PostgresServer::kill() const { services("kill", "postgres"); }

void PostgresServer::start() const { services("start", "postgres"); }

std::string PostgresServer::services(std::string_view action, std::string_view service) const {
    Outcome outcome = run({MILLRACE_SOURCE_DIR "/scripts/services", std::string{action}, std::string{service}},
                          {.environment = {{"MILLRACE_SERVICES_DIR", folder_.path()}}});
    if (outcome.status != 0) {
        throw std::runtime_error{fmt::format("scripts/services {} {} failed: {}", action, service, outcome.error)};
    }
    outcome.out.erase(outcome.out.find_last_not_of('\n') + 1);
    return outcome.out.substr(outcome.out.rfind('\n') + 1);
}

#ifdef MILLRACE_WITH_POSTGRES

std::string run_postgres_sql(const std::string& url, const std::string& sql) {
    const std::unique_ptr<PGconn, decltype(&PQfinish)> connection{PQconnectdb(url.c_str()), PQfinish};
    if (PQstatus(connection.get()) != CONNECTION_OK) {
        throw std::runtime_error{PQerrorMessage(connection.get())};
    }
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(connection.get(), sql.c_str()), PQclear};
    const auto status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
        throw std::runtime_error{PQerrorMessage(connection.get())};
    }
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

#else

std::string run_postgres_sql(const std::string& /*url*/, const std::string& /*sql*/) {
    throw std::runtime_error{"this build has no PostgreSQL back end"};
}

#endif

}  // namespace millrace::test
