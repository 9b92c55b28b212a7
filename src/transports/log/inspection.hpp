#pragma once

// Looks at a queue without leasing anything.

#include <vector>

#include "transports/log/engine.hpp"

namespace millrace::log {

[[nodiscard]] QueueStats describe_queue(Engine& engine, const LogStatus& status, Instant deadline);

/// The oldest unsettled messages. A damaged frame shows as one message whose body is its stored bytes.
[[nodiscard]] std::vector<Slice> peek_queue(Engine& engine, LogId log, std::size_t count, Instant deadline);

}  // namespace millrace::log
