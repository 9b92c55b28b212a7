#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace millrace::tool {

using Row = std::vector<std::string>;

/// Lays out rows of equal length: the first `text_columns` to the left, the others to the right.
[[nodiscard]] std::string format_table(std::span<const Row> rows, std::size_t text_columns = 1);

}  // namespace millrace::tool
