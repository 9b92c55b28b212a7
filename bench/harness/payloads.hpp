#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bench {

enum class Content {
    orders,  ///< ids, names, amounts and times
    random,  ///< base64 of random bytes, which neither LZ4 nor pglz can shrink
};

struct PayloadShape {
    std::size_t body_bytes = 256;  ///< 16, which holds the sequence number alone, or 256 and more
    Content content = Content::orders;
    std::size_t pool_bytes = std::size_t{32} << 20U;
};

/// A pool for a process whose memory or start-up is measured. It is still 64 times LZ4's window.
inline constexpr PayloadShape small_pool{.pool_bytes = std::size_t{4} << 20U};

/// JSON bodies of one size, made beforehand from a fixed seed. Each starts with its sequence number.
class Payloads {
public:
    explicit Payloads(const PayloadShape& shape = {});

    [[nodiscard]] std::size_t body_bytes() const { return body_bytes_; }

    void append(std::uint64_t sequence, std::string& out) const;

    /// Replaces the contents of `buffer` with the body, and returns a view of it.
    std::string_view body(std::uint64_t sequence, std::string& buffer) const {
        buffer.clear();
        append(sequence, buffer);
        return buffer;
    }

    /// Also reads a body that jsonb has respaced. Throws if there is no number.
    [[nodiscard]] static std::uint64_t sequence_of(std::string_view body);

private:
    std::size_t body_bytes_;
    std::size_t count_;
    std::string pool_;
};

}  // namespace bench
