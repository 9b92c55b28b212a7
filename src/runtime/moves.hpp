#pragma once

// Sends a failed message on to its next place. Each throws Refused if the bus is closed.

#include <millrace/retry.hpp>
#include <optional>
#include <string>

#include "runtime/chunk.hpp"

namespace millrace::detail {

class Runtime;

/// How long the policy has a message wait after this failed attempt; nothing if it was the last.
[[nodiscard]] std::optional<Duration> retry_delay(const Retry& retry, const RawMessage& message, Scheduler& scheduler);

/// To its own queue, with one more attempt counted.
[[nodiscard]] Sent send_again(Runtime& runtime, const RawMessage& message, const std::string& queue, Duration delay);

/// To `NAME.dlq`, or to `NAME.parked`.
[[nodiscard]] Sent set_aside(Runtime& runtime, const RawMessage& message, const std::string& name, bool park,
                             std::string_view reason, std::string_view source);

/// A reason as it is stored: not empty, and cut at a few kilobytes.
[[nodiscard]] std::string_view bounded_reason(std::string_view reason);

}  // namespace millrace::detail
