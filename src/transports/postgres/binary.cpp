#include "transports/postgres/binary.hpp"

#include <endian.h>

#include <bit>
#include <chrono>

namespace millrace::postgres {
namespace {

constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;
constexpr Oid bytea_array_type = 1001;
constexpr Oid bigint_array_type = 1016;

void put32(std::string& out, std::size_t value) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(htobe32(static_cast<std::uint32_t>(value)));
    out.append(bytes.data(), bytes.size());
}

void put64(std::string& out, std::int64_t value) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(htobe64(static_cast<std::uint64_t>(value)));
    out.append(bytes.data(), bytes.size());
}

/// One dimension, no nulls, counted from one.
void begin_array(std::string& out, Oid element, std::size_t size) {
    for (const std::size_t field : {std::size_t{1}, std::size_t{0}, std::size_t{element}, size, std::size_t{1}}) {
        put32(out, field);
    }
}

/// Gives a value's type and bytes, using `buffer` if they must be made.
struct Encoder {
    using Encoded = std::pair<Oid, std::string_view>;

    std::string& buffer;

    Encoded operator()(std::monostate /*null*/) const { return {bigint_type, {}}; }
    Encoded operator()(std::string_view text) const { return {text_type, text.empty() ? "" : text}; }
    Encoded operator()(sql::Blob blob) const { return {bytea_type, blob.bytes.empty() ? "" : blob.bytes}; }

    Encoded operator()(std::int64_t number) const {
        put64(buffer, number);
        return {bigint_type, buffer};
    }

    Encoded operator()(std::span<const std::int64_t> numbers) const {
        begin_array(buffer, bigint_type, numbers.size());
        for (const std::int64_t number : numbers) {
            put32(buffer, sizeof number);
            put64(buffer, number);
        }
        return {bigint_array_type, buffer};
    }

    Encoded operator()(std::span<const std::string_view> blobs) const {
        begin_array(buffer, bytea_type, blobs.size());
        std::size_t size = buffer.size();
        for (const std::string_view blob : blobs) {
            size += 4 + blob.size();
        }
        buffer.reserve(size);
        for (const std::string_view blob : blobs) {
            put32(buffer, blob.size());
            buffer += blob;
        }
        return {bytea_array_type, buffer};
    }
};

}  // namespace

Parameters::Parameters(sql::Values values) {
    for (const sql::Value& value : values) {
        const auto index = static_cast<std::size_t>(count++);
        const auto [type, bytes] = std::visit(Encoder{encoded_.at(index)}, value.variant());
        types[index] = type;
        data[index] = bytes.data();
        lengths[index] = static_cast<int>(bytes.size());
        formats[index] = 1;
    }
}

bool ResultRow::null(int column) const { return PQgetisnull(result_, row_, column) != 0; }

/// Any width of integer, or a boolean.
std::int64_t ResultRow::integer(int column) const {
    const std::string_view stored = bytes(column);
    std::uint64_t value = !stored.empty() && static_cast<std::int8_t>(stored.front()) < 0 ? UINT64_MAX : 0;
    for (const char byte : stored) {
        value = value << 8U | static_cast<std::uint8_t>(byte);
    }
    return static_cast<std::int64_t>(value);
}

std::string_view ResultRow::bytes(int column) const {
    return {PQgetvalue(result_, row_, column), static_cast<std::size_t>(PQgetlength(result_, row_, column))};
}

Timestamp ResultRow::time(int column) const {
    constexpr std::chrono::sys_days epoch{std::chrono::year{2000} / 1 / 1};
    return std::chrono::floor<Duration>(epoch + std::chrono::microseconds{integer(column)});
}

}  // namespace millrace::postgres
