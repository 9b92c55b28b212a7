#include "start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <initializer_list>
#include <millrace/errors.hpp>
#include <optional>

#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr std::string_view digits = "0123456789";

/// Consumes the first of the formats that matches. `rest` must end in a NUL.
bool take(std::string_view& rest, std::tm& fields, std::initializer_list<const char*> formats) {
    for (const char* format : formats) {
        std::tm tried = fields;
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
        if (const char* end = ::strptime(rest.data(), format, &tried)) {
            fields = tried;
            rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
            return true;
        }
    }
    return false;
}

Duration take_fraction(std::string_view& rest) {
    if (!rest.starts_with('.') && !rest.starts_with(',')) {
        return {};
    }
    const std::string_view fraction = rest.substr(1, rest.find_first_not_of(digits, 1) - 1);
    rest.remove_prefix(1 + fraction.size());
    return Duration{std::stoi(fmt::format("{:0<3.3}", fraction))};
}

/// `text` is in upper case.
std::optional<Timestamp> parse_time(const std::string& text) {
    // strptime would take a year of two digits, or make a date of a mere number.
    const std::size_t leading_digits = std::min(text.find_first_not_of(digits), text.size());
    std::string_view rest = text;
    std::tm fields{};
    if ((leading_digits != 4 && leading_digits != 8) ||
        !take(rest, fields, {leading_digits == 4 ? "%Y-%m-%d" : "%Y%m%d"})) {
        return std::nullopt;
    }
    Duration fraction{};
    if (take(rest, fields, {"T%H:%M:%S", " %H:%M:%S", "T%H%M%S"})) {
        fraction = take_fraction(rest);
    } else {
        take(rest, fields, {"T%H:%M", " %H:%M", "T%H%M", "T%H"});
    }
    const bool zoned = take(rest, fields, {"%z", " UTC", " GMT"});
    const auto date = std::chrono::year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
    if (!rest.empty() || !date.ok()) {
        return std::nullopt;
    }
    const long offset = fields.tm_gmtoff;
    fields.tm_isdst = -1;
    return Timestamp{std::chrono::seconds{zoned ? ::timegm(&fields) - offset : std::mktime(&fields)}} + fraction;
}

}  // namespace

Start parse_start(const std::string& text) {
    constexpr std::string_view after = "AFTER:";
    const std::string_view given = trimmed(text);
    std::string upper{given};
    std::ranges::transform(upper, upper.begin(), [](unsigned char each) { return std::toupper(each); });
    if (upper == "FIRST" || upper == "NEXT") {
        return upper == "FIRST" ? Start::first() : Start::next();
    }
    if (upper.starts_with(after)) {
        return Start::after(Position::parse(given.substr(after.size())));
    }
    if (given.starts_with('v') && given.find(':') != std::string_view::npos) {
        return Start::at(Position::parse(given));
    }
    if (const std::optional<Timestamp> time = parse_time(upper)) {
        return Start::since(*time);
    }
    try {
        return Start::last(parse_duration(given));
    } catch (const UsageError&) {
        throw UsageError{fmt::format("cannot start from '{}': write {}", text, start_forms)};
    }
}

}  // namespace millrace::tool
