#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bench {

struct Target {
    enum class Kind { none, ratio_at_least, ratio_at_most, value_under };

    Kind kind = Kind::none;
    double limit = 0;

    static Target at_least(double ratio) { return {Kind::ratio_at_least, ratio}; }
    static Target at_most(double ratio) { return {Kind::ratio_at_most, ratio}; }
    static Target under(double value) { return {Kind::value_under, value}; }
};

struct Figure {
    std::string name;
    double value = 0;
};

struct Row {
    std::string label;
    double value = 0;
    std::string unit;
    std::optional<Figure> baseline{};
    Target target{};
};

class Report {
public:
    void add(Row row) { rows_.push_back(std::move(row)); }

    /// Prints the rows to standard output as a Markdown table with aligned columns.
    void print() const;

private:
    std::vector<Row> rows_;
};

/// With thousands separators, and about three significant digits below 100.
[[nodiscard]] std::string readable(double value);

/// Writes a line to standard error, which leaves standard output to the report.
void progress(const std::string& line);

}  // namespace bench
