#include "core/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/errors.hpp>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

/// A queue's dead letters must have a name whatever the length of its own, so those endings do not count.
std::string_view without_endings(std::string_view name) {
    constexpr int most_endings = 4;
    for (int count = 0; count < most_endings; ++count) {
        for (const std::string_view ending : {dead_letter_suffix, parked_suffix}) {
            if (name.ends_with(ending)) {
                name.remove_suffix(ending.size());
                break;
            }
        }
    }
    return name;
}

}  // namespace

void validate_name(std::string_view kind, std::string_view name) {
    constexpr std::size_t longest = 200;
    const auto bad = [&](std::string_view why) {
        return UsageError{fmt::format("the {} name {} {}", kind, quoted(name), why)};
    };
    if (name.empty()) {
        throw bad("is empty");
    }
    if (name.starts_with(partition_prefix)) {
        throw bad("is reserved for Millrace's own use");
    }
    if (without_endings(name).size() > longest) {
        throw bad(fmt::format("is longer than {} bytes", longest));
    }
    if (std::ranges::any_of(name, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; })) {
        throw bad("holds a control character");
    }
    if (valid_utf8_prefix(name).size() != name.size()) {
        throw bad("is not UTF-8");
    }
}

void validate_key(std::string_view key) {
    constexpr std::size_t longest = 1000;
    if (key.empty() || key.size() > longest) {
        throw UsageError{fmt::format("order is kept by key, so a key of 1 to {} bytes is needed; this one has {}",
                                     longest, key.size())};
    }
}

void validate_range(std::string_view what, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
    if (value < least || value > most) {
        throw UsageError{fmt::format("{} is {}, but must be from {} to {}", what, value, least, most)};
    }
}

void validate_duration(std::string_view what, Duration value, Duration least) {
    if (value < least || value > max_duration) {
        throw UsageError{
            fmt::format("{} is {} ms, but must be from {} ms to a hundred years", what, value.count(), least.count())};
    }
}

}  // namespace millrace::detail
