#include "harness/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace bench {
namespace {

constexpr std::size_t columns = 8;
using Cells = std::array<std::string, columns>;
constexpr std::array<bool, columns> right_aligned{false, true, false, true, true, false, false, false};

std::optional<double> ratio_of(const Row& row) {
    return row.baseline ? std::optional{row.value / row.baseline->value} : std::nullopt;
}

/// The target in words, and whether it was met. A ratio without its baseline has no verdict.
std::pair<std::string, std::string> judge(const Row& row) {
    const auto ratio = ratio_of(row);
    const double limit = row.target.limit;
    const auto verdict = [](bool met) { return met ? "met" : "MISSED"; };
    switch (row.target.kind) {
        case Target::Kind::ratio_at_least:
            return {fmt::format(">= {:g}x", limit), ratio ? verdict(*ratio >= limit) : ""};
        case Target::Kind::ratio_at_most:
            return {fmt::format("<= {:g}x", limit), ratio ? verdict(*ratio <= limit) : ""};
        case Target::Kind::value_under:
            return {fmt::format("< {:g}", limit), verdict(row.value < limit)};
        case Target::Kind::none:
            break;
    }
    return {};
}

Cells cells_of(const Row& row) {
    const auto ratio = ratio_of(row);
    const auto [target, verdict] = judge(row);
    return {row.label,
            readable(row.value),
            row.unit,
            row.baseline ? readable(row.baseline->value) : "",
            ratio ? fmt::format("{:.2f}x", *ratio) : "",
            target,
            verdict,
            row.baseline ? row.baseline->name : ""};
}

}  // namespace

void Report::print() const {
    if (rows_.empty()) {
        return;
    }
    std::vector<Cells> table{{"case", "Millrace", "unit", "baseline", "ratio", "target", "result", "the baseline is"}};
    std::ranges::transform(rows_, std::back_inserter(table), cells_of);

    Cells rule;
    for (std::size_t column = 0; column < columns; ++column) {
        for (const Cells& cells : table) {
            rule[column].resize(std::max(rule[column].size(), cells[column].size()), '-');
        }
    }
    table.insert(table.begin() + 1, rule);

    for (const Cells& cells : table) {
        for (std::size_t column = 0; column < columns; ++column) {
            fmt::print(fmt::runtime(right_aligned[column] ? "| {:>{}} " : "| {:<{}} "), cells[column],
                       rule[column].size());
        }
        fmt::print("|\n");
    }
}

std::string readable(double value) {
    return value < 100 ? fmt::format("{:.3g}", value)
                       : fmt::format("{}", fmt::group_digits(static_cast<std::uint64_t>(std::llround(value))));
}

void progress(const std::string& line) { fmt::print(stderr, "{}\n", line); }

}  // namespace bench
