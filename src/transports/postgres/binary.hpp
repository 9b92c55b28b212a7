#pragma once

// PostgreSQL's binary forms of parameters and results.

#include <libpq-fe.h>

#include <array>
#include <string>

#include "transports/sql/database.hpp"

namespace millrace::postgres {

/// The arrays that libpq takes. It views the values, which must outlive it. A null is sent as a bigint.
class Parameters {
public:
    explicit Parameters(sql::Values values);
    Parameters(const Parameters&) = delete;
    Parameters& operator=(const Parameters&) = delete;
    ~Parameters() = default;

    static constexpr std::size_t most = 12;

    int count = 0;
    std::array<Oid, most> types{};
    std::array<const char*, most> data{};
    std::array<int, most> lengths{};
    std::array<int, most> formats{};

private:
    std::array<std::string, most> encoded_;
};

class ResultRow final : public sql::Row {
public:
    ResultRow(const PGresult* result, int row) noexcept : result_{result}, row_{row} {}
    virtual ~ResultRow() = default;

    [[nodiscard]] bool null(int column) const override;
    [[nodiscard]] std::int64_t integer(int column) const override;
    [[nodiscard]] std::string_view bytes(int column) const override;
    [[nodiscard]] Timestamp time(int column) const override;

private:
    const PGresult* result_;
    int row_;
};

}  // namespace millrace::postgres
