#pragma once

#include <chrono>
#include <millrace/time.hpp>

namespace millrace::sqlite {

/// Keeps a busy Millrace from starving the application's own writes to the same file. SQLite has no queue for its
/// write lock: a waiter only tries now and then, at most 25 ms apart in its first 128 ms. So a busy process leaves
/// the lock alone for the first 26 ms of every 128, on a clock that all processes share.
class Courtesy {
public:
    /// When a write that is wanted at `now` may begin.
    [[nodiscard]] Instant admit(Instant now) noexcept {
        const Instant began = now - (now.time_since_epoch() % period);
        if (began != period_began_) {
            was_busy_ = began - period_began_ == period && spent_ > period / 4;
            period_began_ = began;
            spent_ = {};
        }
        return was_busy_ ? std::max(now, began + pause) : now;
    }

    /// Counts time spent holding the write lock, or waiting for it.
    void spend(Instant::duration time) noexcept { spent_ += time; }

private:
    static constexpr Duration period{128};
    static constexpr Duration pause{26};

    Instant period_began_{};
    Instant::duration spent_{};
    bool was_busy_ = false;
};

}  // namespace millrace::sqlite
