#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "transports/postgres/address.hpp"
#include "transports/sql/database.hpp"

namespace millrace::postgres {

/// One connection, on which no wait outlasts its deadline. For one thread at a time.
///
/// Behind a pooler it relies on no session state: each call carries its own settings, in its own transaction.
class Connection final : public sql::Session {
public:
    /// Throws Unavailable, or SetupError if `durable` and the server is not.
    Connection(const Address& address, bool durable, Instant deadline);
    virtual ~Connection() = default;

    /// Sets the terms of the calls that follow. If they write, a lost answer is OutcomeUnknown.
    void lend(bool writes, Instant deadline) noexcept;

    /// Commits by itself, unless a transaction was begun with execute().
    std::int64_t run(std::string_view name, sql::Values values = {}, const sql::RowVisitor& visit = {}) override;

    /// Runs any number of statements that have no parameters.
    void execute(const std::string& sql);

    [[nodiscard]] bool pooled() const noexcept { return pooled_; }

    /// Differs between servers, and between the lives of one. Zero behind a pooler, where it is not known.
    [[nodiscard]] std::int64_t server() const noexcept { return server_; }

    /// False once it has failed, or the server has hung up.
    [[nodiscard]] bool usable();

    [[nodiscard]] int socket() const noexcept { return PQsocket(connection_.get()); }

    /// The payloads of the notifications that have arrived.
    [[nodiscard]] std::vector<std::string> take_notifications();

private:
    using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

    void inspect_server();
    void send(std::string_view name, sql::Values values, bool prepared);
    [[nodiscard]] Result run_in_own_transaction(std::string_view name, sql::Values values);

    /// The last result of the next statement, or its error.
    [[nodiscard]] Result receive();
    [[nodiscard]] Result next_result();
    void expect_success(const PGresult* result);
    void wait_for_socket(bool writing);
    void check(int succeeded);
    [[noreturn]] void lose(std::string_view why);

    std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
    bool durable_;
    std::int64_t server_ = 0;
    bool pooled_ = false;
    bool configured_ = false;
    bool broken_ = false;
    bool writes_ = false;
    Instant deadline_;
    std::unordered_set<std::string_view> prepared_;  ///< names, which are literals
};

/// Whether a server is up at the address and would take some connection.
[[nodiscard]] bool answers(const Address& address);

}  // namespace millrace::postgres
