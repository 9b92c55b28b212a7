#pragma once

#include <algorithm>
#include <millrace/time.hpp>
#include <utility>

namespace millrace::detail {

/// Waits that double from `first` up to `most`.
class Backoff {
public:
    constexpr Backoff(Duration first, Duration most) noexcept : first_{first}, most_{most}, next_{first} {}

    Duration next() noexcept { return std::exchange(next_, std::min(next_ * 2, most_)); }
    void reset() noexcept { next_ = first_; }

private:
    Duration first_;
    Duration most_;
    Duration next_;
};

/// For a back end that is out of reach.
inline constexpr Backoff reconnect_backoff{Duration{10}, Duration{500}};

}  // namespace millrace::detail
