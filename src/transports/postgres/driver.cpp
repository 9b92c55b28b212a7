#include <fmt/core.h>

#include <millrace/adapter/driver.hpp>

#include "transports/log/log_transport.hpp"
#include "transports/postgres/segment_storage.hpp"
#include "transports/sql/script.hpp"
#include "transports/sql/settings.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;

constexpr Duration opening_timeout = 30s;

std::string definitions() {
    return sql::expand(
#include "tables.sql.inc"
        "\n"
#include "functions.sql.inc"
        "\n"
#include "recycling.sql.inc"
    );
}

std::string schema() { return fmt::format("BEGIN;\n\n{}\nCOMMIT;\n", definitions()); }

std::int64_t installed_version(Connection& connection) {
    std::int64_t version = 0;
    connection.run("has_schema", {}, [&version](const sql::Row& row) { version = row.integer(0); });
    if (version != 0) {
        connection.run("schema_version", {}, [&version](const sql::Row& row) { version = row.integer(0); });
    }
    return version;
}

void ensure_schema(Connection& connection, const sql::Settings& settings) {
    if (!settings.must_install(installed_version(connection))) {
        return;
    }
    connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED");
    connection.run("lock_schema");
    if (settings.must_install(installed_version(connection))) {
        try {
            connection.execute(definitions());
        } catch (const SetupError& error) {
            throw SetupError{fmt::format(
                "cannot install the schema: {}; a DBA can run the SQL that `millrace schema` prints", error.what())};
        }
    }
    connection.execute("COMMIT");
}

/// A server that is up and turns us away has judged the user, the password or the database.
std::unique_ptr<Connection> first_connection(const postgres::Address& address, bool durable) {
    const auto connect = [&] {
        return std::make_unique<Connection>(address, durable, std::chrono::steady_clock::now() + opening_timeout);
    };
    try {
        return connect();
    } catch (const Unavailable& error) {
        if (std::string_view{error.what()}.ends_with("timeout expired") || !postgres::answers(address)) {
            throw;
        }
    }
    try {
        return connect();  // It may only just have come up.
    } catch (const Unavailable& error) {
        throw SetupError{error.what()};
    }
}

BackEnd open(Url& url, const Services& services) {
    postgres::expect_whole_password(url);
    const sql::Settings settings = sql::Settings::take_from(url);
    const std::string_view listen = url.take_choice("listen", {"auto", "on", "off"});
    const Duration rest = parse_duration(url.take("reuse_after").value_or("10s"));
    const postgres::Address address = postgres::address_of(url);

    std::unique_ptr<Connection> connection = first_connection(address, !settings.relaxed);
    ensure_schema(*connection, settings);
    const postgres::SegmentOptions options{.durable = !settings.relaxed,
                                           .listens = listen != "off",
                                           .pooled = listen == "auto" && connection->pooled(),
                                           .rest = rest};
    const auto storage = std::make_shared<postgres::SegmentStorage>(
        std::make_shared<postgres::Pool>(address, options.durable, std::move(connection)), address, services, options);
    return {log::make_transport(storage, services), storage};
}

}  // namespace

Driver postgres_driver() { return {open, schema}; }

}  // namespace millrace
