#pragma once

// Checks of what users pass in. Each throws a UsageError that names the value and what is allowed.

#include <cstdint>
#include <millrace/time.hpp>
#include <string_view>

namespace millrace::detail {

inline constexpr std::string_view dead_letter_suffix = ".dlq";
inline constexpr std::string_view parked_suffix = ".parked";

/// `kind` is "queue" or the like.
void validate_name(std::string_view kind, std::string_view name);

void validate_range(std::string_view what, std::uint64_t value, std::uint64_t least, std::uint64_t most);
void validate_duration(std::string_view what, Duration value, Duration least = {});

}  // namespace millrace::detail
