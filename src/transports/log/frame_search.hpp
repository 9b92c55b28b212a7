#pragma once

// Finds frames by their headers, without reading their content.

#include <functional>
#include <optional>

#include "transports/log/storage.hpp"

namespace millrace::log {

/// The first frame that overlaps `range`, without its content.
[[nodiscard]] std::optional<StoredFrame> first_frame(Storage& storage, LogId log, Range range, Instant deadline);

/// The last boundary at or below `sequence`; the log's start if that frame is gone.
[[nodiscard]] Mark mark_at_or_below(Storage& storage, LogId log, std::uint64_t sequence, Instant deadline);

/// The boundary between `low` and `high` before which every frame is `too_early`, and after which none is.
[[nodiscard]] Mark partition_point(Storage& storage, LogId log, Mark low, Mark high,
                                   const std::function<bool(const StoredFrame&)>& too_early, Instant deadline);

}  // namespace millrace::log
