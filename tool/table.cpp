#include "table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::tool {
namespace {

/// How many columns fmt takes the text to fill. It tells only through the padding that it adds.
std::size_t display_width(const std::string& text) {
    const std::size_t room = text.size();
    const std::size_t padding = fmt::formatted_size("{:{}}", text, room) - text.size();
    return room - padding;
}

}  // namespace

std::string format_table(std::span<const Row> rows, std::size_t text_columns) {
    std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            widths[column] = std::max(widths[column], display_width(row[column]));
        }
    }
    std::string table;
    for (const Row& row : rows) {
        table += fmt::format("{:<{}}", row.front(), widths.front());
        for (std::size_t column = 1; column < widths.size(); ++column) {
            table += column < text_columns ? fmt::format("  {:<{}}", row[column], widths[column])
                                           : fmt::format("  {:>{}}", row[column], widths[column]);
        }
        table += '\n';
    }
    return table;
}

}  // namespace millrace::tool
