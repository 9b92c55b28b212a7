#pragma once

// Creates, moves and removes durable subscriptions in the store. Each call is safe to repeat.

#include <optional>
#include <vector>

#include "streams/site.hpp"

namespace millrace::streams {

/// The first event to deliver in each of the partitions. Throws UsageError for a start that the provider cannot have.
[[nodiscard]] std::vector<std::uint64_t> resolve_start(const Site& site, const Start& start,
                                                       const std::vector<std::uint32_t>& partitions, Instant deadline);

/// Returns the subscription as it is stored. One that exists keeps its cursors, and must have the same selector.
SubscriptionRecord create_subscription(const Site& site, std::string_view name, SubscriptionRecord wanted,
                                       const Start& start, Instant deadline);

/// False if there was none.
bool remove_subscription(const Site& site, std::string_view name, Instant deadline);

/// As above, but only if `roster` is still what is stored.
bool remove_subscription(const Site& site, std::string_view name, const Roster& roster, Instant deadline);

void seek_subscription(const Site& site, std::string_view name, const Start& to, Instant deadline);
void resume_subscription(const Site& site, std::string_view name, std::optional<std::string_view> key,
                         Instant deadline);
void fault_subscription(const Site& site, std::string_view name, std::uint64_t id, const std::string& reason,
                        Instant deadline);

}  // namespace millrace::streams
