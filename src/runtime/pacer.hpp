#pragma once

#include <algorithm>
#include <cstdint>
#include <millrace/time.hpp>
#include <utility>

namespace millrace::detail {

/// Spaces out a reader's fetches while messages trickle in faster than a fetch for each is worth. A message after a
/// quiet spell is never held up. Nor is a publisher that waits for each reply, since pausing then gathers nothing.
class Pacer {
public:
    /// A back end whose fetches cost nothing has no pause.
    explicit Pacer(Instant::duration pause) noexcept : pause_{pause} {}

    /// A fetch took all that there was. Returns when the next may be.
    [[nodiscard]] Instant fetched(std::uint64_t messages, Instant now) noexcept {
        constexpr std::uint64_t worth_a_fetch = 256;
        constexpr int fetches_to_begin = 8;
        constexpr int fetches_after_a_miss = 512;
        const bool was_paced = streak_ >= fetches_to_begin;
        const Instant::duration gap = now - std::exchange(last_, now);
        if (was_paced && messages == 1) {
            streak_ = -fetches_after_a_miss;
        } else if (messages < worth_a_fetch && gap < (was_paced ? 2 * pause_ : pause_ / 2)) {
            streak_ = std::min(streak_ + 1, fetches_to_begin);
        } else {
            streak_ = was_paced ? 0 : std::min(streak_ + 1, 0);
        }
        return streak_ >= fetches_to_begin ? now + pause_ : now;
    }

private:
    Instant::duration pause_;
    Instant last_{};
    int streak_ = 0;
};

}  // namespace millrace::detail
