#include "core/text.hpp"

#include <fmt/format.h>
#include <uriparser/Uri.h>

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

// uriparser stops at a NUL, so it is called for each stretch between them.
std::string percent_encoded(std::string_view bytes) {
    const std::string terminated{bytes};
    std::string text((3 * bytes.size()) + 1, '\0');
    char* out = uriEscapeA(terminated.c_str(), text.data(), URI_FALSE, URI_FALSE);
    for (std::size_t nul = bytes.find('\0'); nul != std::string_view::npos; nul = bytes.find('\0', nul + 1)) {
        out = uriEscapeA(terminated.c_str() + nul + 1, fmt::format_to(out, "%00"), URI_FALSE, URI_FALSE);
    }
    text.resize(static_cast<std::size_t>(out - text.data()));
    return text;
}

std::string percent_decoded(std::string_view text) {
    std::string bytes{text};
    bytes.resize(static_cast<std::size_t>(uriUnescapeInPlaceA(bytes.data()) - bytes.data()));
    return bytes;
}

std::string quoted(std::string_view text) {
    constexpr std::size_t longest = 220;
    return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace millrace::detail
