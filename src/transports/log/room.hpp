#pragma once

#include "transports/log/engine.hpp"

namespace millrace::log {

/// Frees what can be freed in a queue that had no room for `bytes` more: what workers have settled since their last
/// checkpoint and, if its options say so, the oldest messages. Returns whether to try the append again.
[[nodiscard]] bool make_room(Engine& engine, std::string_view queue, std::uint64_t bytes, Instant deadline);

}  // namespace millrace::log
