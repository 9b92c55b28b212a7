#pragma once

#include <millrace/message.hpp>
#include <millrace/topology.hpp>
#include <span>
#include <string>

namespace millrace::tool {

/// The whole envelope and the body, as one line of JSON. A body that is not UTF-8 is given as `body_hex`.
[[nodiscard]] std::string json_line(const RawMessage& message);

[[nodiscard]] std::string json_line(std::span<const QueueStats> queues);

}  // namespace millrace::tool
