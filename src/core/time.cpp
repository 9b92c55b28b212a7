#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <millrace/errors.hpp>
#include <millrace/time.hpp>

#include "core/text.hpp"

namespace millrace {
namespace {

struct Unit {
    std::array<std::string_view, 5> spellings;
    double milliseconds;
};

constexpr std::array units{
    Unit{{"ms", "msec", "millisecond", "milliseconds"}, 1},
    Unit{{"s", "sec", "secs", "second", "seconds"}, 1e3},
    Unit{{"m", "min", "mins", "minute", "minutes"}, 60e3},
    Unit{{"h", "hr", "hrs", "hour", "hours"}, 3600e3},
    Unit{{"d", "day", "days"}, 86400e3},
    Unit{{"w", "week", "weeks"}, 7 * 86400e3},
};

void skip_spaces(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size())); }

}  // namespace

Duration parse_duration(std::string_view text) {
    const auto bad = [text](std::string_view why) {
        return UsageError{fmt::format("{} is not a duration: {}", detail::quoted(text), why)};
    };
    const std::string lower = detail::to_lower(text);
    std::string_view rest = lower;
    skip_spaces(rest);
    if (rest.substr(0, rest.find_last_not_of(" \t") + 1) == "0") {
        return {};
    }
    double total = 0;
    for (bool first = true; first || !rest.empty(); first = false) {
        double amount = 0;
        const auto [end, error] =
            std::from_chars(rest.data(), rest.data() + rest.size(), amount, std::chars_format::fixed);
        if (error != std::errc{} || !std::isfinite(amount) || std::signbit(amount)) {
            throw bad("write a number, not below zero, and a unit, such as 500ms, 2s or 1h30m");
        }
        rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
        skip_spaces(rest);
        const std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
        const auto* unit = std::ranges::find_if(
            units, [word](const Unit& known) { return std::ranges::count(known.spellings, word) > 0; });
        if (word.empty() || unit == units.end()) {
            throw bad("each number needs a unit, one of ms, s, m, h, d and w");
        }
        total += amount * unit->milliseconds;
        rest.remove_prefix(word.size());
        skip_spaces(rest);
    }
    if (total > static_cast<double>(max_duration.count())) {
        throw bad("the most is a hundred years");
    }
    return Duration{std::llround(total)};
}

std::string to_string(Timestamp time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(seconds.time_since_epoch().count())),
                       (time - seconds).count());
}

}  // namespace millrace
