#pragma once

// Checks of what users pass in. Each throws a UsageError that names the value and what is allowed.

#include <cstdint>
#include <millrace/time.hpp>
#include <string_view>

namespace millrace::detail {

inline constexpr std::string_view dead_letter_suffix = ".dlq";
inline constexpr std::string_view parked_suffix = ".parked";

/// Begins the names of the queues that hold streams' and ordered queues' partitions.
inline constexpr std::string_view partition_prefix = "millrace.partition.";

/// Begins the key of an ordered queue's record in the store.
inline constexpr std::string_view ordered_queue_records = "provider/ordered.";

/// `kind` is "queue" or the like.
void validate_name(std::string_view kind, std::string_view name);

/// Of a stream, or of a message in an ordered queue.
void validate_key(std::string_view key);

void validate_range(std::string_view what, std::uint64_t value, std::uint64_t least, std::uint64_t most);
void validate_duration(std::string_view what, Duration value, Duration least = {});

}  // namespace millrace::detail
