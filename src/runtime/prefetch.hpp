#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace millrace::detail {

/// Sizes a consumer's prefetch from the speed of its handler: thousands of fast messages, or no slow one.
class Prefetch {
public:
    void record(std::uint64_t messages, std::chrono::nanoseconds took) noexcept {
        // Older samples fade as newer ones fill the time that a window stands for.
        const double fading = 1 / (1 + (Seconds{took} / reserve));
        messages_ = (messages_ * fading) + static_cast<double>(messages);
        time_ = (time_ * fading) + Seconds{took};
    }

    /// Messages sat unstarted, so the past says nothing of the present.
    void forget() noexcept { *this = {}; }

    /// How many messages to hold beyond those that can start at once.
    [[nodiscard]] std::uint64_t window(std::uint32_t concurrency) const noexcept {
        constexpr double most_growth = 8;
        constexpr double most = 1e9;
        const double by_speed = time_ > Seconds::zero() ? concurrency * messages_ * (reserve / time_) : most;
        return static_cast<std::uint64_t>(std::min({by_speed, messages_ * most_growth, most}));
    }

private:
    using Seconds = std::chrono::duration<double>;

    /// How much work to have in hand.
    static constexpr Seconds reserve{0.05};

    double messages_ = 0;
    Seconds time_{};
};

}  // namespace millrace::detail
