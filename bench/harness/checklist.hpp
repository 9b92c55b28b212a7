#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string_view>

#include "harness/settings.hpp"

namespace bench {

/// How long a run may go without a delivery before its remaining messages count as lost.
inline constexpr std::chrono::seconds stall_limit{60};

/// Proves that messages 0 to N-1 each arrived exactly once. It keeps only those that came ahead of their turn.
/// One thread at a time may check off; any may count or wait.
class alignas(64) Checklist {
public:
    void check_off(std::string_view body);

    [[nodiscard]] std::uint64_t count() const { return count_.load(std::memory_order_acquire); }

    /// Throws if the deliveries stall.
    void wait_for(std::uint64_t expected, Seconds poll_interval = std::chrono::milliseconds{1}) const;

    /// Throws if a message is missing, came twice or was never sent. Call it once the consumer has stopped.
    void verify(std::uint64_t sent) const;

private:
    std::atomic<std::uint64_t> count_{0};
    std::uint64_t next_ = 0;
    std::set<std::uint64_t> ahead_;
};

}  // namespace bench
