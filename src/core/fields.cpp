#include "core/fields.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <millrace/codec.hpp>

namespace millrace::detail {
namespace {

/// Stored numbers: never change one.
enum class HeaderType : std::uint8_t { boolean = 0, integer = 1, real = 2, text = 3, bytes = 4, timestamp = 5 };

class HeaderValueWriter {
public:
    explicit HeaderValueWriter(Writer out) : out_{out} {}

    void operator()(bool value) { typed(HeaderType::boolean).number(value ? 1 : 0); }
    void operator()(std::int64_t value) { typed(HeaderType::integer).signed_number(value); }
    void operator()(double value) { typed(HeaderType::real).fixed(std::bit_cast<std::uint64_t>(value)); }
    void operator()(const std::string& value) { typed(HeaderType::text).raw(value); }
    void operator()(const std::vector<std::byte>& value) { typed(HeaderType::bytes).raw(Codec<Bytes>::encode(value)); }
    void operator()(Timestamp value) { typed(HeaderType::timestamp).signed_number(value.time_since_epoch().count()); }

private:
    Writer& typed(HeaderType type) { return out_.number(static_cast<std::uint8_t>(type)); }

    Writer out_;
};

HeaderValue read_header_value(Reader& in) {
    switch (static_cast<HeaderType>(in.raw(1).front())) {
        case HeaderType::boolean:
            return in.number() != 0;
        case HeaderType::integer:
            return in.signed_number();
        case HeaderType::real:
            return std::bit_cast<double>(in.fixed());
        case HeaderType::text:
            return std::string{in.rest()};
        case HeaderType::bytes: {
            const Bytes bytes = Codec<Bytes>::decode(in.rest());
            return std::vector<std::byte>{bytes.begin(), bytes.end()};
        }
        case HeaderType::timestamp:
            return Timestamp{Duration{in.signed_number()}};
    }
    throw DecodeError{"a stored header is of an unknown type"};
}

std::uint64_t big_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (const char byte : bytes) {
        value = value << 8U | static_cast<std::uint8_t>(byte);
    }
    return value;
}

}  // namespace

FieldWriter& FieldWriter::text(Field field, std::string_view value) {
    if (!value.empty()) {
        out_.number(static_cast<std::uint8_t>(field)).text(value);
    }
    return *this;
}

FieldWriter& FieldWriter::number(Field field, std::int64_t value) {
    std::string encoded;
    Writer{encoded}.signed_number(value);
    return text(field, encoded);
}

FieldWriter& FieldWriter::headers(const Headers& headers) {
    std::string encoded;
    for (const auto& [name, value] : headers) {
        encoded.clear();
        std::visit(HeaderValueWriter{Writer{encoded}.text(name)}, value);
        text(Field::header, encoded);
    }
    return *this;
}

FieldWriter& FieldWriter::context(const Context& context) {
    std::string encoded;
    for (const auto& [name, value] : context) {
        encoded.clear();
        Writer{encoded}.text(name).raw(value);
        text(Field::context, encoded);
    }
    return *this;
}

FieldWriter& FieldWriter::all_but(std::string_view fields, std::initializer_list<Field> left_out) {
    for (Reader in{fields}; !in.empty();) {
        const std::uint64_t tag = in.number();
        const std::string_view value = in.text();
        if (std::ranges::none_of(left_out, [tag](Field field) { return static_cast<std::uint8_t>(field) == tag; })) {
            out_.number(tag).text(value);
        }
    }
    return *this;
}

FieldWriter& FieldWriter::envelope(const Envelope& envelope) {
    return text(Field::id, envelope.id)
        .text(Field::type, envelope.type)
        .number(Field::version, envelope.version)
        .text(Field::correlation, envelope.correlation)
        .text(Field::causation, envelope.causation)
        .number(Field::attempt, envelope.attempt)
        .number(Field::first_seen, envelope.first_seen.time_since_epoch().count())
        .text(Field::origin, envelope.origin)
        .text(Field::routing_key, envelope.routing_key)
        .text(Field::content_type, envelope.content_type)
        .text(Field::reason, envelope.reason)
        .text(Field::source, envelope.source)
        .headers(envelope.headers)
        .context(envelope.context);
}

Headers::value_type read_header(std::string_view field) {
    Reader in{field};
    const std::string_view name = in.text();
    return {std::string{name}, read_header_value(in)};
}

std::array<char, id_prefix_size> make_id_prefix(std::uint64_t random, std::uint64_t more_random) noexcept {
    std::array<char, id_prefix_size> prefix{};
    std::memcpy(prefix.data(), &random, sizeof random);
    std::memcpy(prefix.data() + sizeof random, &more_random, id_prefix_size - sizeof random);
    prefix[6] = static_cast<char>((static_cast<std::uint8_t>(prefix[6]) & 0x0FU) | 0x80U);
    prefix[8] = static_cast<char>((static_cast<std::uint8_t>(prefix[8]) & 0x3FU) | 0x80U);
    return prefix;
}

IdText format_id(std::string_view prefix, std::uint32_t serial) {
    Reader in{prefix};
    const std::uint64_t high = big_endian(in.raw(8));
    const std::uint64_t low = big_endian(in.raw(4));
    IdText text{};
    fmt::format_to(text.data(), FMT_COMPILE("{:08x}-{:04x}-{:04x}-{:04x}-{:04x}{:08x}"), high >> 32U,
                   high >> 16U & 0xFFFFU, high & 0xFFFFU, low >> 16U, low & 0xFFFFU, serial);
    return text;
}

}  // namespace millrace::detail
