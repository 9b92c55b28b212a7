#include <fmt/core.h>

#include <array>
#include <charconv>
#include <millrace/errors.hpp>
#include <millrace/position.hpp>
#include <tuple>

#include "core/text.hpp"

namespace millrace {
namespace {

template <class Number>
bool read_number(std::string_view text, Number& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace

std::string Position::to_string() const {
    return fmt::format("v1:{}:{}:{}:{}", detail::percent_encoded(domain_), sequence_, index_,
                       detail::percent_encoded(part_));
}

Position Position::parse(std::string_view text) {
    std::array<std::string_view, 5> fields;
    std::string_view rest = text;
    bool whole = true;
    for (std::size_t index = 0; index + 1 < fields.size(); ++index) {
        const std::size_t colon = rest.find(':');
        whole &= colon != std::string_view::npos;
        fields.at(index) = rest.substr(0, colon);
        rest.remove_prefix(whole ? colon + 1 : 0);
    }
    fields.back() = rest;
    if (whole && fields[0] != "v1" && fields[0].starts_with('v')) {
        throw UsageError{
            fmt::format("the position {} is of a later version than this build reads", detail::quoted(text))};
    }
    Position position{detail::percent_decoded(fields[1]), 0, 0, detail::percent_decoded(fields[4])};
    if (!whole || fields[0] != "v1" || !read_number(fields[2], position.sequence_) ||
        !read_number(fields[3], position.index_) || rest.find(':') != std::string_view::npos) {
        throw UsageError{
            fmt::format("{} is not a position, which reads v1:DOMAIN:SEQUENCE:INDEX:PART", detail::quoted(text))};
    }
    return position;
}

std::partial_ordering operator<=>(const Position& left, const Position& right) noexcept {
    if (left.domain_ != right.domain_) {
        return std::partial_ordering::unordered;
    }
    return std::tie(left.sequence_, left.part_, left.index_) <=> std::tie(right.sequence_, right.part_, right.index_);
}

}  // namespace millrace
