#pragma once

#include <millrace/testing/conformance.hpp>
#include <vector>

/// A Case that is named after its function, in the `topic` that is in scope. The other arguments are its needs.
#define MILLRACE_CASE(function, ...) \
    Case { topic, #function, {__VA_ARGS__}, function }

namespace millrace::conformance {

[[nodiscard]] std::vector<Case> envelope_cases();
[[nodiscard]] std::vector<Case> publishing_cases();
[[nodiscard]] std::vector<Case> delay_cases();
[[nodiscard]] std::vector<Case> exchange_cases();
[[nodiscard]] std::vector<Case> consuming_cases();
[[nodiscard]] std::vector<Case> verdict_cases();
[[nodiscard]] std::vector<Case> competition_cases();
[[nodiscard]] std::vector<Case> pull_cases();
[[nodiscard]] std::vector<Case> limit_cases();
[[nodiscard]] std::vector<Case> queue_cases();
[[nodiscard]] std::vector<Case> transport_cases();
[[nodiscard]] std::vector<Case> lease_cases();
[[nodiscard]] std::vector<Case> store_cases();
[[nodiscard]] std::vector<Case> stream_cases();
[[nodiscard]] std::vector<Case> rewinding_cases();
[[nodiscard]] std::vector<Case> check_cases();
[[nodiscard]] std::vector<Case> takeover_cases();

}  // namespace millrace::conformance
