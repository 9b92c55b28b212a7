#pragma once

#include <string_view>

namespace millrace::tool {

/// Writes to standard output, and throws if it cannot.
void print(std::string_view text);

/// Writes "millrace: `message`" to standard error, as one line.
void report(std::string_view message);

/// Replaces the line that a terminal on standard error is showing. The next report() overwrites it.
void show_status(std::string_view text);

/// True if standard output is a pipe or terminal that nobody reads any more.
[[nodiscard]] bool output_closed() noexcept;

}  // namespace millrace::tool
