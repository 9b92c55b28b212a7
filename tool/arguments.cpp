#include "arguments.hpp"

#include <fmt/format.h>

#include <charconv>
#include <millrace/errors.hpp>

namespace millrace::tool {

std::uint64_t Arguments::parse_count(const std::string& text, std::uint64_t most) {
    std::uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error == std::errc::result_out_of_range || number > most) {
        throw UsageError{fmt::format("{} is too large", text)};
    }
    if (stop != end || number == 0) {
        throw UsageError{fmt::format("expected a whole number from 1 up, not '{}'", text)};
    }
    return number;
}

}  // namespace millrace::tool
