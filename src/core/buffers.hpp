#pragma once

// Frames are made on one thread and freed on another, megabytes at a time. The allocator would hand that memory
// back to the system and fault it in again, which costs as much as copying it. So a few buffers are kept.

#include <cstddef>
#include <string>

namespace millrace::detail {

/// A frame is closed once it has this much.
inline constexpr std::size_t frame_bytes = std::size_t{128} << 10U;

/// A string that can hold `bytes`. Its size and contents are arbitrary.
[[nodiscard]] std::string take_buffer(std::size_t bytes);

void recycle_buffer(std::string buffer) noexcept;

}  // namespace millrace::detail
