#include "harness/checklist.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <thread>

#include "harness/payloads.hpp"

namespace bench {

void Checklist::check_off(std::string_view body) {
    const std::uint64_t sequence = Payloads::sequence_of(body);
    if (sequence == next_) {
        for (++next_; !ahead_.empty() && *ahead_.begin() == next_; ++next_) {
            ahead_.erase(ahead_.begin());
        }
    } else if (sequence > next_) {
        ahead_.insert(sequence);
    }
    count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void Checklist::wait_for(std::uint64_t expected, Seconds poll_interval) const {
    auto deadline = Clock::now() + stall_limit;
    for (std::uint64_t seen = count(); seen < expected;) {
        std::this_thread::sleep_for(poll_interval);
        if (const std::uint64_t now_seen = count(); now_seen != seen) {
            seen = now_seen;
            deadline = Clock::now() + stall_limit;
        } else if (Clock::now() > deadline) {
            throw std::runtime_error{fmt::format("deliveries stopped at {} of {}", seen, expected)};
        }
    }
}

void Checklist::verify(std::uint64_t sent) const {
    if (next_ < sent) {
        throw std::runtime_error{fmt::format("message {} of {} never arrived", next_, sent)};
    }
    if (count() != sent) {
        throw std::runtime_error{fmt::format("{} deliveries of {} messages", count(), sent)};
    }
}

}  // namespace bench
