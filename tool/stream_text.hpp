#pragma once

// Providers and subscriptions, for people to read.

#include <millrace/stream_stats.hpp>
#include <span>
#include <string>
#include <string_view>

namespace millrace::tool {

[[nodiscard]] std::string_view kind_of(const Problem& problem) noexcept;

/// A row for each subscription, and then a line for each fault and halt.
[[nodiscard]] std::string subscription_table(std::span<const SubscriptionInfo> subscriptions);

// These are empty if there is nothing to list.

[[nodiscard]] std::string provider_table(std::span<const ProviderStats> providers);

/// A row for each partition of each subscription.
[[nodiscard]] std::string partition_table(std::span<const ProviderStats> providers);

[[nodiscard]] std::string problem_lines(std::span<const Problem> problems);

}  // namespace millrace::tool
