#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace bench {

/// A libpq connection with binary parameters and results. Every failure throws.
class Postgres {
public:
    class Result {
    public:
        explicit Result(PGresult* result) : result_{result, PQclear} {}

        [[nodiscard]] int rows() const { return PQntuples(result_.get()); }
        [[nodiscard]] std::string_view bytes(int row, int column) const;
        [[nodiscard]] std::int64_t integer(int row, int column) const;

    private:
        std::unique_ptr<PGresult, decltype(&PQclear)> result_;
    };

    explicit Postgres(const std::string& url);

    /// Runs one statement without preparing it.
    Result execute(const std::string& sql);

    /// Runs one statement, and prepares it on first use. The parameters are in the binary format.
    Result call(const std::string& sql, std::initializer_list<std::string_view> parameters = {});

    /// Returns once there is a notification, and discards all that have come.
    void await_notification();

    /// The binary format of an int8.
    [[nodiscard]] static std::string int8(std::int64_t value);

    /// Starts the binary format of an array in `out`. Each element is then a 32-bit length and its bytes.
    static void begin_array(std::string& out, Oid element_type, std::size_t count);
    static void append_int4(std::string& out, std::size_t value);

    static constexpr Oid int8_type = 20;
    static constexpr Oid text_type = 25;

private:
    Result checked(PGresult* raw) const;

    std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
    std::map<std::string, std::string> statement_names_;
};

}  // namespace bench
