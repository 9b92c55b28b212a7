#pragma once

#include <millrace/message.hpp>
#include <millrace/stream_stats.hpp>
#include <millrace/topology.hpp>
#include <span>
#include <string>

namespace millrace::tool {

/// The whole envelope and the body, as one line of JSON. A body that is not UTF-8 is given as `body_hex`.
[[nodiscard]] std::string json_line(const RawMessage& message);

/// As a message's, after its stream and position. It has no newline.
[[nodiscard]] std::string json_object(const RawEvent& event);

[[nodiscard]] std::string json_line(std::span<const SubscriptionInfo> subscriptions);

[[nodiscard]] std::string json_line(std::span<const QueueStats> queues, std::span<const ProviderStats> providers,
                                    std::span<const Problem> problems);

}  // namespace millrace::tool
