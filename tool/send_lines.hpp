#pragma once

#include <cstddef>
#include <functional>
#include <millrace/publishing.hpp>
#include <string_view>

namespace millrace::tool {

using PublishLine = std::function<Confirm(std::string_view)>;

/// Publishes each line of standard input, and returns once all are confirmed. After a failure or an interruption it
/// waits for what is under way, and then throws with the line to resume from.
void send_lines(const PublishLine& publish, std::size_t max_line_bytes);

}  // namespace millrace::tool
