#include "text.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

namespace millrace::tool {
namespace {

struct Unit {
    double size;
    std::string_view suffix;
};

/// To one decimal, in the largest of the ascending units that fits.
std::string in_best_unit(double amount, std::span<const Unit> units) {
    while (units.size() > 1 && amount >= units[1].size) {
        units = units.subspan(1);
    }
    return fmt::format("{:g}{}", std::round(amount / units.front().size * 10) / 10, units.front().suffix);
}

std::string escaped(unsigned char control) {
    switch (control) {
        case '\n':
            return "\\n";
        case '\r':
            return "\\r";
        case '\t':
            return "\\t";
        default:
            return fmt::format("\\x{:02x}", control);
    }
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
    return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string on_one_line(std::string_view text) {
    std::string line;
    text = trimmed(text);
    for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
        line.append(trimmed(text.substr(0, end))).push_back(' ');
        text = trimmed(text.substr(end));
    }
    return line.append(text);
}

std::string valid_utf8(std::string_view bytes) {
    using Json = nlohmann::json;
    return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
}

std::string printable(std::string_view bytes) {
    std::string text;
    for (const char character : valid_utf8(bytes)) {
        const auto byte = static_cast<unsigned char>(character);
        if (byte < 0x20 || byte == 0x7f) {
            text += escaped(byte);
        } else if (byte < 0xa0 && text.ends_with('\xc2')) {  // U+0080 to U+009F are controls too.
            text.pop_back();
            text += fmt::format("\\u{:04x}", byte);
        } else {
            text += character;
        }
    }
    return text;
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes) {
    static constexpr std::array<Unit, 5> units{
        {{1, " B"}, {0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}}};
    return in_best_unit(static_cast<double>(bytes), units);
}

std::string format_duration(Duration duration) {
    static constexpr std::array<Unit, 5> units{{{1, "ms"}, {1e3, "s"}, {60e3, "m"}, {3600e3, "h"}, {86'400e3, "d"}}};
    return in_best_unit(static_cast<double>(duration.count()), units);
}

std::string format_age(std::optional<Duration> age) { return age ? format_duration(*age) : "-"; }

}  // namespace millrace::tool
