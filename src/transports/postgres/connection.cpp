#include "transports/postgres/connection.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>

#include "transports/log/storage.hpp"
#include "transports/postgres/binary.hpp"
#include "transports/sql/script.hpp"

namespace millrace::postgres {
namespace {

using namespace std::chrono_literals;

const sql::Script& script() {
    static const auto* const statements = new sql::Script{sql::expand(
#include "statements.sql.inc"
        )};
    return *statements;
}

Duration time_until(Instant deadline) {
    return std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
}

/// Calls a libpq function that takes keywords and values.
template <class Function>
auto with_keywords(const Address& address, Duration timeout, Function function) {
    const std::string seconds = std::to_string(std::clamp<Duration>(timeout, 2s, 10s) / 1s);
    std::vector<const char*> keywords{"connect_timeout"};
    std::vector<const char*> values{seconds.c_str()};
    for (const auto& [keyword, value] : address) {
        keywords.push_back(keyword.c_str());
        values.push_back(value.c_str());
    }
    keywords.push_back(nullptr);
    values.push_back(nullptr);
    return function(keywords.data(), values.data(), 0);
}

std::string describe(std::string_view message) {
    return fmt::format("PostgreSQL: {}", message.substr(0, message.find('\n')));
}

std::string_view field_of(const PGresult* result, int field) {
    const char* value = PQresultErrorField(result, field);
    return value != nullptr ? value : "";
}

bool failed(const PGresult* result) { return PQresultStatus(result) == PGRES_FATAL_ERROR; }

}  // namespace

bool answers(const Address& address) { return with_keywords(address, 2s, PQpingParams) == PQPING_OK; }

Connection::Connection(const Address& address, bool durable, Instant deadline)
    : durable_{durable}, deadline_{deadline} {
    connection_.reset(with_keywords(address, time_until(deadline), PQconnectdbParams));
    check(static_cast<int>(PQstatus(connection_.get()) == CONNECTION_OK));
    constexpr int oldest_version = 13'0000;
    if (PQserverVersion(connection_.get()) < oldest_version) {
        throw SetupError{"Millrace needs PostgreSQL 13 or later"};
    }
    PQsetNoticeProcessor(connection_.get(), [](void* /*argument*/, const char* /*message*/) {}, nullptr);
    check(static_cast<int>(PQsetnonblocking(connection_.get(), 1) == 0));
    inspect_server();
    if (!pooled_) {
        run("configure", {false, durable_});
    }
    configured_ = true;
}

// A pooler gives its clients a process id of its own making.
void Connection::inspect_server() {
    run("server", {}, [this](const sql::Row& row) {
        pooled_ = row.integer(0) != PQbackendPID(connection_.get());
        server_ = pooled_ ? 0 : row.integer(3);
        const char* setting = row.bytes(1) != "on" ? "fsync" : row.bytes(2) != "on" ? "full_page_writes" : nullptr;
        if (durable_ && setting != nullptr) {
            throw SetupError{
                fmt::format("the PostgreSQL server has {0} = off, so a crash could lose confirmed messages: "
                            "set {0} = on, or add durability=relaxed to the URL",
                            setting)};
        }
    });
}

void Connection::lend(bool writes, Instant deadline) noexcept {
    writes_ = writes;
    deadline_ = deadline;
}

std::int64_t Connection::run(std::string_view name, sql::Values values, const sql::RowVisitor& visit) {
    Result result{nullptr, PQclear};
    if (configured_ && pooled_ && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE) {
        result = run_in_own_transaction(name, values);
    } else {
        send(name, values, configured_ && !pooled_);
        result = receive();
    }
    expect_success(result.get());
    for (int row = 0; visit && row < PQntuples(result.get()); ++row) {
        visit(ResultRow{result.get(), row});
    }
    return std::strtoll(PQcmdTuples(result.get()), nullptr, 10);
}

void Connection::execute(const std::string& sql) {
    check(PQsendQuery(connection_.get(), sql.c_str()));
    expect_success(receive().get());
}

bool Connection::usable() {
    pollfd readable{socket(), POLLIN, 0};
    for (int reads = 0; !broken_ && reads < 2 && poll(&readable, 1, 0) > 0; ++reads) {
        broken_ = PQconsumeInput(connection_.get()) == 0;
    }
    return !broken_ && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE;
}

std::vector<std::string> Connection::take_notifications() {
    std::vector<std::string> payloads;
    while (
        const std::unique_ptr<PGnotify, decltype(&PQfreemem)> notification{PQnotifies(connection_.get()), PQfreemem}) {
        payloads.emplace_back(notification->extra);
    }
    return payloads;
}

void Connection::send(std::string_view name, sql::Values values, bool prepared) {
    const Parameters sent{values};
    PGconn* connection = connection_.get();
    if (!prepared) {
        check(PQsendQueryParams(connection, script()[name].c_str(), sent.count, sent.types.data(), sent.data.data(),
                                sent.lengths.data(), sent.formats.data(), 1));
        return;
    }
    const std::string identifier{name};
    if (!prepared_.contains(name)) {
        const bool writes = std::exchange(writes_, false);
        check(PQsendPrepare(connection, identifier.c_str(), script()[name].c_str(), sent.count, sent.types.data()));
        expect_success(receive().get());
        writes_ = writes;
        prepared_.insert(name);
    }
    check(PQsendQueryPrepared(connection, identifier.c_str(), sent.count, sent.data.data(), sent.lengths.data(),
                              sent.formats.data(), 1));
}

// All four statements leave together, so the server never waits for this client while it holds a lock.
Connection::Result Connection::run_in_own_transaction(std::string_view name, sql::Values values) {
    check(PQenterPipelineMode(connection_.get()));
    send("begin", {}, false);
    send("configure", {true, durable_}, false);
    send(name, values, false);
    send("commit", {}, false);
    check(PQpipelineSync(connection_.get()));
    std::array results{receive(), receive(), receive(), receive()};
    check(static_cast<int>(PQresultStatus(next_result().get()) == PGRES_PIPELINE_SYNC));
    check(PQexitPipelineMode(connection_.get()));
    auto* const failure = std::ranges::find_if(results, [](const Result& result) { return failed(result.get()); });
    if (failure == results.end()) {
        return std::move(results[2]);
    }
    if (PQtransactionStatus(connection_.get()) == PQTRANS_INERROR) {
        execute("ROLLBACK");
    }
    return std::move(*failure);
}

Connection::Result Connection::receive() {
    Result kept{nullptr, PQclear};
    while (Result result = next_result()) {
        if (!kept || !failed(kept.get())) {
            kept = std::move(result);
        }
        if (PQstatus(connection_.get()) != CONNECTION_OK) {
            break;
        }
    }
    check(static_cast<int>(kept && PQstatus(connection_.get()) == CONNECTION_OK));
    return kept;
}

Connection::Result Connection::next_result() {
    for (int unsent = PQflush(connection_.get()); unsent != 0 || PQisBusy(connection_.get()) != 0;
         unsent = PQflush(connection_.get())) {
        check(static_cast<int>(unsent >= 0));
        wait_for_socket(unsent > 0);
    }
    return {PQgetResult(connection_.get()), PQclear};
}

void Connection::expect_success(const PGresult* result) {
    if (!failed(result)) [[likely]] {
        return;
    }
    const std::string_view state = field_of(result, PG_DIAG_SQLSTATE);
    const std::string_view message = field_of(result, PG_DIAG_MESSAGE_PRIMARY);
    if (state.empty() || state.starts_with("08") || field_of(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") {
        lose(message.empty() ? PQerrorMessage(connection_.get()) : message);
    }
    if (state == "MR001") {
        throw log::UnknownLog{};
    }
    if (state == "25006") {  // The server has turned read-only: look for the writer.
        broken_ = true;
        throw Unavailable{describe(message)};
    }
    // Rolled back, out of resources, locked, cancelled, or an I/O error.
    for (const std::string_view passing : {"40", "53", "55P03", "57", "58"}) {
        if (state.starts_with(passing)) {
            throw Unavailable{describe(message)};
        }
    }
    throw SetupError{describe(message)};
}

void Connection::wait_for_socket(bool writing) {
    pollfd ready{socket(), static_cast<short>(writing ? POLLIN | POLLOUT : POLLIN), 0};
    const int count = poll(&ready, 1, static_cast<int>(std::clamp<Duration>(time_until(deadline_), 0ms, 1h).count()));
    if (count == 0 && time_until(deadline_) <= 0ms) {
        lose("the server did not answer in time");
    }
    if (count > 0 && ready.revents != POLLOUT) {
        check(PQconsumeInput(connection_.get()));
    }
}

void Connection::check(int succeeded) {
    if (succeeded == 0) [[unlikely]] {
        lose(PQerrorMessage(connection_.get()));
    }
}

void Connection::lose(std::string_view why) {
    broken_ = true;
    if (writes_) {
        throw OutcomeUnknown{describe(why)};
    }
    throw Unavailable{describe(why)};
}

}  // namespace millrace::postgres
