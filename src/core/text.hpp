#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace millrace::detail {

/// ASCII letters only.
[[nodiscard]] std::string to_lower(std::string_view text);

/// The longest start of `text` that is well-formed UTF-8.
[[nodiscard]] std::string_view valid_utf8_prefix(std::string_view text);

[[nodiscard]] std::string percent_encoded(std::string_view bytes);
[[nodiscard]] std::string percent_decoded(std::string_view text);

/// A user's text for an error message: in quotes, escaped, and cut if it is long.
[[nodiscard]] std::string quoted(std::string_view text);

}  // namespace millrace::detail
