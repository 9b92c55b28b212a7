#pragma once

#include <cstdint>
#include <millrace/time.hpp>
#include <optional>

namespace millrace {

/// When a failed message is tried again. The default makes 13 attempts over about five minutes.
struct Retry {
    std::int32_t attempts = 13;  ///< counting the first
    Duration first_delay{250};
    double multiplier = 2;
    Duration max_delay = std::chrono::minutes{1};
    double jitter = 0.2;                ///< each wait varies by up to this fraction, either way
    std::optional<Duration> max_age{};  ///< a message that fails at this age is not retried

    /// One attempt, then the dead letters.
    [[nodiscard]] static Retry none() { return {.attempts = 1}; }

    [[nodiscard]] static Retry fixed(std::int32_t attempts, Duration delay) {
        return {.attempts = attempts, .first_delay = delay, .multiplier = 1, .max_delay = delay, .jitter = 0};
    }

    [[nodiscard]] static Retry exponential(std::int32_t attempts, Duration first_delay,
                                           Duration max_delay = std::chrono::hours{1}) {
        return {.attempts = attempts, .first_delay = first_delay, .max_delay = max_delay};
    }

    /// The wait after failed attempt number `attempt`, or nothing to give up. `random` is in [0, 1).
    [[nodiscard]] std::optional<Duration> delay_after(std::int32_t attempt, Duration age, double random) const;

    /// Throws UsageError if a field is out of range.
    void validate() const;
};

}  // namespace millrace
