#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace millrace::tool {

/// Splits standard input at LF and CRLF, and skips blank lines and a leading byte order mark.
class LineReader {
public:
    explicit LineReader(std::size_t max_line_bytes) noexcept : max_line_bytes_{max_line_bytes} {}

    /// Reads what has arrived, waiting briefly if nothing has. Call it once next() has returned nothing.
    void fill();

    /// The next whole line that has been read, valid until fill(). Throws if it is too long, or UTF-16.
    [[nodiscard]] std::optional<std::string_view> next();

    /// True once the input has ended and next() has returned all of it.
    [[nodiscard]] bool finished() const noexcept { return ended_ && start_ == end_; }

    /// The number of the last line that next() returned or skipped, counting from 1.
    [[nodiscard]] std::uint64_t line_number() const noexcept { return line_number_; }

private:
    [[nodiscard]] std::optional<std::string_view> split();
    [[noreturn]] void refuse_long_line() const;

    std::size_t max_line_bytes_;
    std::vector<char> buffer_;
    std::size_t start_ = 0;     ///< of the next line
    std::size_t searched_ = 0;  ///< no LF lies between start_ and here
    std::size_t end_ = 0;
    std::uint64_t line_number_ = 0;
    bool ended_ = false;
};

}  // namespace millrace::tool
