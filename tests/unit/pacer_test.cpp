#include "runtime/pacer.hpp"

#include <gtest/gtest.h>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// How many of a thousand fetches are followed by a pause, when a message arrives each `gap` unless a reply is due.
int pauses(Instant::duration gap, bool waits_for_replies) {
    Pacer pacer{2ms};
    Instant now{1h};
    int count = 0;
    for (std::uint64_t fetch = 0, messages = 1; fetch < 1000; ++fetch) {
        const Instant next = std::max(pacer.fetched(messages, now), now + gap);
        count += next > now + gap ? 1 : 0;
        messages = waits_for_replies ? 1 : static_cast<std::uint64_t>((next - now) / gap);
        now = next;
    }
    return count;
}

TEST(Pacer, GathersAFastTrickle) { EXPECT_GT(pauses(100us, false), 950); }
TEST(Pacer, LeavesASlowOneAlone) { EXPECT_EQ(pauses(1500us, false), 0); }
TEST(Pacer, SeldomDelaysAPublisherThatWaitsForReplies) { EXPECT_LE(pauses(100us, true), 2); }

}  // namespace
}  // namespace millrace::detail
