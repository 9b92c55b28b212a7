#include "core/text.hpp"

#include <fmt/format.h>

#include <cwchar>
#include <locale>

namespace millrace::detail {

std::string to_lower(std::string_view text) {
    std::string lower{text};
    std::use_facet<std::ctype<char>>(std::locale::classic()).tolower(lower.data(), lower.data() + lower.size());
    return lower;
}

std::string_view valid_utf8_prefix(std::string_view text) {
    const auto& utf8 = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
    const auto* begin = reinterpret_cast<const char8_t*>(text.data());
    std::mbstate_t state{};
    return text.substr(0, static_cast<std::size_t>(utf8.length(state, begin, begin + text.size(), text.size())));
}

std::string quoted(std::string_view text) {
    constexpr std::size_t longest = 220;
    return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace millrace::detail
