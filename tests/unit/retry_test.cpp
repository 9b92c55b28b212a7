#include <gtest/gtest.h>

#include <cmath>
#include <millrace/errors.hpp>
#include <millrace/retry.hpp>

namespace millrace {
namespace {

using namespace std::chrono_literals;

constexpr double no_jitter = 0.5;

TEST(Retry, WaitsGrowUpToTheCapAndEndWithTheAttempts) {
    const Retry retry = Retry::exponential(5, 1s, 5s);
    EXPECT_EQ(retry.delay_after(1, {}, no_jitter), 1s);
    EXPECT_EQ(retry.delay_after(2, {}, no_jitter), 2s);
    EXPECT_EQ(retry.delay_after(3, {}, no_jitter), 4s);
    EXPECT_EQ(retry.delay_after(4, {}, no_jitter), 5s);
    EXPECT_EQ(retry.delay_after(5, {}, no_jitter), std::nullopt);
    EXPECT_EQ(Retry::none().delay_after(1, {}, no_jitter), std::nullopt);
}

TEST(Retry, JitterGoesEitherWayButNeverPastTheCap) {
    const Retry retry = Retry::exponential(10, 1s, 2s);
    EXPECT_EQ(retry.delay_after(1, {}, 0), 800ms);
    EXPECT_EQ(retry.delay_after(1, {}, 0.99999), 1200ms);
    EXPECT_EQ(retry.delay_after(5, {}, 0), 1600ms);
    EXPECT_EQ(retry.delay_after(5, {}, 0.99999), 2s);
    EXPECT_EQ(Retry::fixed(10, 3s).delay_after(7, {}, 0), 3s);
}

TEST(Retry, AHugeAttemptNumberDoesNotOverflow) {
    EXPECT_EQ(Retry::exponential(INT32_MAX, 1s).delay_after(INT32_MAX - 1, {}, no_jitter), 1h);
    EXPECT_EQ(Retry::exponential(INT32_MAX, 0s).delay_after(INT32_MAX - 1, {}, no_jitter), 0s);
}

TEST(Retry, AMessageAtTheAgeLimitIsGivenUp) {
    const Retry retry{.max_age = 1min};
    EXPECT_NE(retry.delay_after(1, 1min - 1ms, no_jitter), std::nullopt);
    EXPECT_EQ(retry.delay_after(1, 1min, no_jitter), std::nullopt);
}

TEST(Retry, FieldsOutOfRangeAreRefused) {
    EXPECT_NO_THROW(Retry{}.validate());
    for (const Retry& retry : std::initializer_list<Retry>{{.attempts = 0},
                                                           {.first_delay = -1ms},
                                                           {.multiplier = 0.5},
                                                           {.multiplier = INFINITY},
                                                           {.max_delay = Duration::max()},
                                                           {.jitter = 1.1},
                                                           {.jitter = NAN},
                                                           {.max_age = -1ms}}) {
        EXPECT_THROW(retry.validate(), UsageError);
    }
}

}  // namespace
}  // namespace millrace
