#pragma once

#include <millrace/subscription.hpp>
#include <string>

namespace millrace::tool {

inline constexpr auto start_forms =
    "first, next, a position, after:POSITION, a time such as 2026-03-01T14:30Z, or how long ago, such as 1h";

/// Reads one of start_forms. A time is ISO 8601, and local unless it has a zone. Throws UsageError.
[[nodiscard]] Start parse_start(const std::string& text);

}  // namespace millrace::tool
