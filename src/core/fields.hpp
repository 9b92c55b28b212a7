#pragma once

// An envelope as stored: a list of tagged values, of which a reader skips those that it does not know.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <millrace/envelope.hpp>
#include <string>
#include <string_view>

#include "core/wire.hpp"

namespace millrace::detail {

/// Stored numbers: never change one.
enum class Field : std::uint8_t {
    id = 1,
    id_prefix = 2,
    type = 3,
    version = 4,
    correlation = 5,
    causation = 6,
    attempt = 7,
    first_seen = 8,
    origin = 9,
    routing_key = 10,
    content_type = 11,
    reason = 12,
    source = 13,
    header = 14,       ///< repeated
    context = 15,      ///< repeated
    destination = 16,  ///< the queue or exchange first published to, which is the type of last resort
    mark = 17,         ///< 1 where a stream ends, 2 where it fails; always a message's first field
};

/// Appends fields to a string.
class FieldWriter {
public:
    explicit FieldWriter(std::string& out) noexcept : out_{out} {}

    /// Writes nothing for an empty value.
    FieldWriter& text(Field field, std::string_view value);
    FieldWriter& number(Field field, std::int64_t value);
    FieldWriter& headers(const Headers& headers);
    FieldWriter& context(const Context& context);

    /// Another list's fields, but for those of the given kinds.
    FieldWriter& all_but(std::string_view fields, std::initializer_list<Field> left_out);

    /// All but the key, which is stored apart.
    FieldWriter& envelope(const Envelope& envelope);

private:
    Writer out_;
};

/// Calls `visit(value)` for each occurrence of `field`, until it returns true.
template <class Visit>
bool find_field(std::string_view fields, Field field, Visit visit) {
    for (Reader in{fields}; !in.empty();) {
        const std::uint64_t tag = in.number();
        const std::string_view value = in.text();
        if (tag == static_cast<std::uint8_t>(field) && visit(value)) {
            return true;
        }
    }
    return false;
}

/// Reads the value of a header field, which begins with the name as Writer::text.
[[nodiscard]] Headers::value_type read_header(std::string_view field);

inline constexpr std::size_t id_prefix_size = 12;
using IdText = std::array<char, 36>;

/// A random prefix that makes well-formed version 8 UUIDs.
[[nodiscard]] std::array<char, id_prefix_size> make_id_prefix(std::uint64_t random, std::uint64_t more_random) noexcept;

[[nodiscard]] IdText format_id(std::string_view prefix, std::uint32_t serial);

}  // namespace millrace::detail
