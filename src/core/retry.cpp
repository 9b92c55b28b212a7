#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/errors.hpp>
#include <millrace/retry.hpp>

#include "core/validation.hpp"

namespace millrace {

std::optional<Duration> Retry::delay_after(std::int32_t attempt, Duration age, double random) const {
    if (attempt >= attempts || (max_age && age >= *max_age)) {
        return std::nullopt;
    }
    if (first_delay == Duration::zero()) {
        return Duration::zero();
    }
    const auto cap = static_cast<double>(std::max(max_delay, first_delay).count());
    const double plain = static_cast<double>(first_delay.count()) * std::pow(multiplier, std::max(attempt, 1) - 1);
    const double varied = std::min(plain, cap) * (1 + (jitter * ((2 * random) - 1)));
    return Duration{std::llround(std::min(varied, cap))};
}

void Retry::validate() const {
    if (attempts < 1) {
        throw UsageError{fmt::format("retry attempts is {}, but must be at least 1", attempts)};
    }
    if (!std::isfinite(multiplier) || multiplier < 1) {
        throw UsageError{fmt::format("retry multiplier is {}, but must be at least 1", multiplier)};
    }
    if (std::isnan(jitter) || jitter < 0 || jitter > 1) {
        throw UsageError{fmt::format("retry jitter is {}, but must be from 0 to 1", jitter)};
    }
    detail::validate_duration("retry first_delay", first_delay);
    detail::validate_duration("retry max_delay", max_delay);
    detail::validate_duration("retry max_age", max_age.value_or(Duration::zero()));
}

}  // namespace millrace
