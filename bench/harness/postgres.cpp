#include "harness/postgres.hpp"

#include <endian.h>
#include <poll.h>

#include <stdexcept>
#include <vector>

#include "harness/checklist.hpp"

namespace bench {
namespace {

constexpr int binary_format = 1;

}  // namespace

std::string_view Postgres::Result::bytes(int row, int column) const {
    return {PQgetvalue(result_.get(), row, column), static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::int64_t Postgres::Result::integer(int row, int column) const {
    std::uint64_t value = 0;
    for (const char byte : bytes(row, column)) {
        value = value << 8U | static_cast<unsigned char>(byte);
    }
    return static_cast<std::int64_t>(value);
}

Postgres::Postgres(const std::string& url) : connection_{PQconnectdb(url.c_str()), PQfinish} {
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
        throw std::runtime_error{PQerrorMessage(connection_.get())};
    }
    execute("SET client_min_messages = error");
}

Postgres::Result Postgres::execute(const std::string& sql) {
    return checked(PQexecParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, binary_format));
}

Postgres::Result Postgres::call(const std::string& sql, std::initializer_list<std::string_view> parameters) {
    const auto [statement, is_new] = statement_names_.try_emplace(sql, std::to_string(statement_names_.size()));
    const char* const name = statement->second.c_str();
    if (is_new) {
        checked(PQprepare(connection_.get(), name, sql.c_str(), 0, nullptr));
    }
    std::vector<const char*> values;
    std::vector<int> lengths;
    for (const std::string_view parameter : parameters) {
        values.push_back(parameter.data());
        lengths.push_back(static_cast<int>(parameter.size()));
    }
    const std::vector<int> formats(values.size(), binary_format);
    return checked(PQexecPrepared(connection_.get(), name, static_cast<int>(values.size()), values.data(),
                                  lengths.data(), formats.data(), binary_format));
}

void Postgres::await_notification() {
    for (bool notified = false;;) {
        while (PGnotify* notification = PQnotifies(connection_.get())) {
            PQfreemem(notification);
            notified = true;
        }
        if (notified) {
            return;
        }
        pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
        if (poll(&socket, 1, static_cast<int>(std::chrono::milliseconds{stall_limit}.count())) <= 0 ||
            PQconsumeInput(connection_.get()) == 0) {
            throw std::runtime_error{"no notification came"};
        }
    }
}

std::string Postgres::int8(std::int64_t value) {
    const std::uint64_t swapped = htobe64(static_cast<std::uint64_t>(value));
    return {reinterpret_cast<const char*>(&swapped), sizeof swapped};
}

void Postgres::begin_array(std::string& out, Oid element_type, std::size_t count) {
    constexpr std::size_t dimensions = 1;
    constexpr std::size_t has_nulls = 0;
    constexpr std::size_t lower_bound = 1;
    out.clear();
    for (const std::size_t field : {dimensions, has_nulls, std::size_t{element_type}, count, lower_bound}) {
        append_int4(out, field);
    }
}

void Postgres::append_int4(std::string& out, std::size_t value) {
    const std::uint32_t swapped = htobe32(static_cast<std::uint32_t>(value));
    out.append(reinterpret_cast<const char*>(&swapped), sizeof swapped);
}

Postgres::Result Postgres::checked(PGresult* raw) const {
    Result result{raw};
    if (PQresultStatus(raw) != PGRES_COMMAND_OK && PQresultStatus(raw) != PGRES_TUPLES_OK) {
        throw std::runtime_error{PQerrorMessage(connection_.get())};
    }
    return result;
}

}  // namespace bench
