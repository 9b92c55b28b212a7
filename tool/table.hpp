#pragma once

#include <span>
#include <string>
#include <vector>

namespace millrace::tool {

using Row = std::vector<std::string>;

/// Lays out rows of equal length: the first column to the left, the others to the right.
[[nodiscard]] std::string format_table(std::span<const Row> rows);

}  // namespace millrace::tool
