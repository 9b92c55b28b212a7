#pragma once

// The integer and string encodings that every stored format is made of. See docs/storage.md.

#include <cstdint>
#include <millrace/errors.hpp>
#include <string>
#include <string_view>

namespace millrace::detail {

inline constexpr std::size_t max_varint_size = 10;

/// Writes LEB128, and returns the end.
inline char* put_varint(char* out, std::uint64_t value) noexcept {
    while (value >= 0x80U) {
        *out++ = static_cast<char>(value | 0x80U);
        value >>= 7U;
    }
    *out++ = static_cast<char>(value);
    return out;
}

/// Appends to a string.
class Writer {
public:
    explicit Writer(std::string& out) noexcept : out_{&out} {}

    Writer& number(std::uint64_t value) {
        while (value >= 0x80U) {
            out_->push_back(static_cast<char>(value | 0x80U));
            value >>= 7U;
        }
        out_->push_back(static_cast<char>(value));
        return *this;
    }

    /// Zigzag, so that a small negative number stays short.
    Writer& signed_number(std::int64_t value) {
        const auto doubled = static_cast<std::uint64_t>(value) << 1U;
        return number(value < 0 ? ~doubled : doubled);
    }

    /// Eight bytes, little-endian.
    Writer& fixed(std::uint64_t value) {
        for (unsigned shift = 0; shift < 64; shift += 8) {
            out_->push_back(static_cast<char>(value >> shift));
        }
        return *this;
    }

    Writer& text(std::string_view value) { return number(value.size()).raw(value); }

    Writer& raw(std::string_view value) {
        out_->append(value);
        return *this;
    }

private:
    std::string* out_;
};

/// Reads what Writer wrote. Throws DecodeError rather than pass the end.
class Reader {
public:
    explicit Reader(std::string_view in) noexcept : in_{in} {}

    [[nodiscard]] bool empty() const noexcept { return in_.empty(); }
    [[nodiscard]] std::string_view rest() const noexcept { return in_; }

    std::uint64_t number() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !in_.empty(); shift += 7) {
            const auto byte = static_cast<std::uint8_t>(in_.front());
            in_.remove_prefix(1);
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80U) {
                return value;
            }
        }
        cut_short();
    }

    std::int64_t signed_number() {
        const std::uint64_t value = number();
        return static_cast<std::int64_t>((value & 1U) != 0 ? ~(value >> 1U) : value >> 1U);
    }

    std::uint64_t fixed() {
        std::uint64_t value = 0;
        unsigned shift = 0;
        for (const char byte : raw(8)) {
            value |= std::uint64_t{static_cast<std::uint8_t>(byte)} << shift;
            shift += 8;
        }
        return value;
    }

    /// A number of items, each of which takes at least a byte of what is left.
    std::size_t count() {
        const std::uint64_t value = number();
        if (value > in_.size()) {
            cut_short();
        }
        return value;
    }

    std::string_view text() { return raw(number()); }

    std::string_view raw(std::uint64_t size) {
        if (size > in_.size()) {
            cut_short();
        }
        const std::string_view value{in_.data(), size};
        in_.remove_prefix(size);
        return value;
    }

private:
    [[noreturn]] static void cut_short() { throw DecodeError{"stored data ends in the middle of a value"}; }

    std::string_view in_;
};

}  // namespace millrace::detail
