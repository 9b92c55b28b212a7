#include "runtime/prefetch.hpp"

#include <gtest/gtest.h>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

Prefetch after_fast_messages() {
    Prefetch prefetch;
    for (int run = 0; run < 100; ++run) {
        prefetch.record(1000, 1ms);
    }
    return prefetch;
}

TEST(Prefetch, HoldsNothingExtraUntilItKnowsTheHandler) { EXPECT_EQ(Prefetch{}.window(40), 0); }

TEST(Prefetch, OneFastMessageOpensTheWindowOnlyALittle) {
    for (const auto took : {0us, 1us}) {
        Prefetch prefetch;
        prefetch.record(1, took);
        EXPECT_EQ(prefetch.window(1), 8);
    }
}

TEST(Prefetch, FastMessagesAreHeldInThousandsForEachHandler) {
    EXPECT_NEAR(static_cast<double>(after_fast_messages().window(1)), 50'000, 1);
    EXPECT_NEAR(static_cast<double>(after_fast_messages().window(4)), 200'000, 1);
}

TEST(Prefetch, OneSlowJobClosesTheWindow) {
    Prefetch prefetch = after_fast_messages();
    prefetch.record(1, 20min);
    EXPECT_EQ(prefetch.window(40), 0);
}

TEST(Prefetch, ForgettingStartsOver) {
    Prefetch prefetch = after_fast_messages();
    prefetch.forget();
    EXPECT_EQ(prefetch.window(1), 0);
}

}  // namespace
}  // namespace millrace::detail
