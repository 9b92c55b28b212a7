#include "transports/sql/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/check.hpp"

namespace millrace::sql {
namespace {

/// Removes the first line, and returns it with its line feed.
std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    return line;
}

std::string_view trimmed(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

}  // namespace

std::string expand(std::string_view text) {
    constexpr std::string_view opening = "-- repeat ";
    std::string expanded;
    std::string repeated;
    int times = 0;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        if (trimmed(line).starts_with(opening)) {
            times = std::stoi(std::string{trimmed(line).substr(opening.size())});
        } else if (trimmed(line) == "-- end repeat") {
            for (int count = 0; count < times; ++count) {
                expanded += fmt::format(fmt::runtime(repeated), fmt::arg("n", count));
            }
            repeated.clear();
            times = 0;
        } else {
            (times > 0 ? repeated : expanded) += line;
        }
    }
    return expanded;
}

Script::Script(std::string_view text) {
    constexpr std::string_view heading = "-- name: ";
    std::string* statement = nullptr;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        if (line.starts_with(heading)) {
            statement = &statements_[std::string{trimmed(line).substr(heading.size())}];
        } else if (statement != nullptr && !line.starts_with("--")) {
            *statement += line;
        }
    }
}

const std::string& Script::operator[](std::string_view name) const {
    const auto found = statements_.find(name);
    detail::check(found != statements_.end(), "a statement is missing from its SQL file");
    return found->second;
}

}  // namespace millrace::sql
