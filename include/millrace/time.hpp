#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace millrace {

using Duration = std::chrono::milliseconds;

/// A calendar time, as stored with a message.
using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

/// A point on the monotonic clock, for deadlines and timers.
using Instant = std::chrono::steady_clock::time_point;

/// The longest delay, lease or timeout that Millrace accepts: a hundred years.
inline constexpr Duration max_duration = std::chrono::hours{24 * 36525};

/// Reads a duration as people write it: `250ms`, `2s`, `1.5h`, `1h 30m`, `7 days`. Throws UsageError.
[[nodiscard]] Duration parse_duration(std::string_view text);

/// ISO 8601 in UTC, with milliseconds.
[[nodiscard]] std::string to_string(Timestamp time);

}  // namespace millrace
