#pragma once

#include <millrace/time.hpp>

namespace millrace::tool {

/// How long a loop may wait before it looks at interrupted() again.
inline constexpr Duration poll_interval{20};

/// From now on SIGINT, SIGTERM and SIGHUP ask the command to wind down, and a closed pipe or a file at its size
/// limit is a failed write. Once `fatal_after` interruptions have come, the next ends the process at once.
void catch_interruptions(int fatal_after = 1);

[[nodiscard]] int interruptions() noexcept;
[[nodiscard]] inline bool interrupted() noexcept { return interruptions() > 0; }

}  // namespace millrace::tool
