#pragma once

#include <millrace/time.hpp>

namespace millrace::detail {

/// When a message that was hidden at `hidden` is sure to show again, allowing for the back end's own clock.
[[nodiscard]] inline Instant shown_by(Instant hidden, Duration lease) noexcept { return hidden + lease + (lease / 4); }

}  // namespace millrace::detail
