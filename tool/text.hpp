#pragma once

#include <cstdint>
#include <millrace/time.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace millrace::tool {

inline constexpr std::string_view whitespace = " \t\r\n\f\v";

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Joins the trimmed lines with spaces.
[[nodiscard]] std::string on_one_line(std::string_view text);

/// Replaces what is not UTF-8 with U+FFFD.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);

/// Valid UTF-8 with its control characters escaped, so that it fills one line and cannot steer a terminal.
[[nodiscard]] std::string printable(std::string_view bytes);

/// "1 line", "2 lines".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// "512 B", "1.5 MiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);

/// "250ms", "1.5s", "3h".
[[nodiscard]] std::string format_duration(Duration duration);

/// As format_duration(), or "-" for none.
[[nodiscard]] std::string format_age(std::optional<Duration> age);

}  // namespace millrace::tool
