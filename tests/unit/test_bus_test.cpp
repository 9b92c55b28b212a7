#include <gmock/gmock.h>

#include <millrace/errors.hpp>
#include <millrace/test_bus.hpp>

namespace millrace {
namespace {

struct Number {
    int value;
};

}  // namespace

template <>
struct Codec<Number> {
    static constexpr std::string_view content_type = "text/plain";
    static std::string encode(Number number) { return std::to_string(number.value); }
    static Number decode(std::string_view body) { return {std::stoi(std::string{body})}; }
};

namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;
using Text = Message<std::string>;

auto is_refused(Refused::Reason reason) {
    return testing::Throws<Refused>(testing::Property(&Refused::reason, reason));
}

class TestBusTest : public testing::Test {
protected:
    Consumer record() {
        return queue.consume([this](const Text& message) { seen.push_back(message.payload()); });
    }

    TestBus bus{{.publishing = {.max_outstanding_messages = 4}}};
    Queue<std::string> queue = bus.queue("jobs");
    Timestamp start = bus.now();
    std::vector<std::string> seen;
};

TEST_F(TestBusTest, RunUntilIdleDoesAllThatIsDueAndKeepsTheTime) {
    const auto first = bus.queue("first");
    const Consumer recorder = record();
    const Consumer forwarder =
        first.consume([&](const Text& message) { queue.publish_async(message.payload()).detach(); });
    first.publish_async("hello").then([&](const std::exception_ptr&) { seen.emplace_back("confirmed"); });
    EXPECT_THAT(seen, ElementsAre());
    bus.run_until_idle();
    EXPECT_THAT(seen, ElementsAre("confirmed", "hello"));
    EXPECT_EQ(forwarder.stats().accepted, 1);
    EXPECT_EQ(recorder.stats().accepted, 1);
    EXPECT_EQ(bus.now(), start);
}

TEST_F(TestBusTest, AFailedPublishFailsAllOfABatchThatAnUndecodableMessageSplits) {
    const auto full = bus.queue("full", {.max_bytes = 100, .when_full = WhenFull::reject});
    full.publish(std::string(200, 'x'));
    queue.publish_batch(std::vector<std::string>{"1", "not a number", "2", "3"});
    const Consumer consumer = bus.queue<Number>("jobs").consume_batch(
        [&](std::span<const Message<Number>> /*batch*/) { full.publish_async("result").detach(); },
        {.retry = Retry::none()});
    bus.advance(1s);
    EXPECT_EQ(consumer.stats().accepted, 0);
    EXPECT_EQ(consumer.stats().dead_lettered, 3);
    EXPECT_EQ(consumer.stats().parked, 1);
}

TEST_F(TestBusTest, DelayedMessagesArriveOnTheMillisecond) {
    const Consumer recorder = record();
    queue.publish("second", {.at = start + 24h});
    queue.publish("first", {.delay = 10min});
    bus.advance(10min - 1ms);
    EXPECT_THAT(seen, ElementsAre());
    bus.advance(1ms);
    EXPECT_THAT(seen, ElementsAre("first"));
    bus.advance(24h - 10min);
    EXPECT_THAT(seen, ElementsAre("first", "second"));
}

TEST_F(TestBusTest, ATwentyMinuteJobKeepsItsLeaseWhileOthersFlow) {
    const Consumer slow = queue.consume(
        [&](const Text&) {
            const Consumer rival = record();
            queue.publish("quick");
            bus.advance(20min);
        },
        {.limit = 1});
    queue.publish_async("slow").detach();
    bus.run_until_idle();
    bus.run_until_idle();
    EXPECT_THAT(seen, ElementsAre("quick"));
    EXPECT_EQ(slow.stats().accepted, 1);
    EXPECT_EQ(bus.now(), start + 20min);
}

TEST_F(TestBusTest, APulledMessageKeepsItsLease) {
    queue.publish("slow");
    auto pulled = queue.pull();
    ASSERT_TRUE(pulled);
    const Consumer rival = record();
    bus.advance(20min);
    EXPECT_EQ(queue.stats().oldest_age, 20min);
    EXPECT_EQ(queue.peek().at(0).body(), "slow");
    pulled->accept();
    bus.run_until_idle();
    EXPECT_THAT(seen, ElementsAre());
}

TEST_F(TestBusTest, TheDefaultRetriesLastAboutFiveMinutes) {
    std::vector<Timestamp> attempts;
    const Consumer failing = queue.consume([&](const Text&) {
        attempts.push_back(bus.now());
        throw std::runtime_error{"down"};
    });
    queue.publish("body");
    bus.advance(1h);
    ASSERT_EQ(attempts.size(), 13);
    EXPECT_THAT(attempts[1] - attempts[0], AllOf(Ge(200ms), Le(310ms)));
    EXPECT_THAT(attempts[12] - attempts[11], AllOf(Ge(48s), Le(60s)));
    EXPECT_THAT(attempts[12] - attempts[0], AllOf(Ge(4min), Le(6min)));
    EXPECT_EQ(bus.queue("jobs.dlq").peek().at(0).attempt(), 13);
}

TEST_F(TestBusTest, ATimeoutSignalsTheHandlerAtItsTime) {
    std::vector<bool> signalled;
    const Consumer slow = queue.consume(
        [&](const Text&, const std::stop_token& stop) {
            for (const Duration step : {Duration{1min - 1ms}, 1ms}) {
                bus.advance(step);
                signalled.push_back(stop.stop_requested());
            }
        },
        {.retry = Retry::none(), .timeout = 1min});
    queue.publish_async("body").detach();
    bus.run_until_idle();
    EXPECT_THAT(signalled, ElementsAre(false, true));
    EXPECT_EQ(slow.stats().dead_lettered, 1);
}

TEST_F(TestBusTest, ACallThatWaitsMovesTheClock) {
    EXPECT_FALSE(queue.pull(5min));
    EXPECT_EQ(bus.now(), start + 5min);
    const auto small = bus.queue("small", {.max_bytes = 1});
    small.publish("fills it");
    EXPECT_THAT([&] { small.publish("waits"); }, is_refused(Refused::Reason::queue_full));
    EXPECT_EQ(bus.now(), start + 5min + PublishLimits{}.confirm_timeout);
}

TEST_F(TestBusTest, AFullQueuesBacklogLeavesRoomForOthers) {
    const auto small = bus.queue("small", {.max_bytes = 1});
    small.publish("fills it");
    while (small.try_publish("waits")) {
    }
    queue.publish("flows");
    EXPECT_LT(bus.now(), start + 1s);
    EXPECT_THAT([&] { bus.flush(); }, is_refused(Refused::Reason::queue_full));
}

TEST_F(TestBusTest, ALongReasonIsCutBetweenCharacters) {
    std::string reason;
    while (reason.size() < 10'000) {
        reason += "€";
    }
    queue.publish("body");
    queue.pull().value().settle(Ack::dead_letter(reason));
    EXPECT_EQ(bus.queue("jobs.dlq").peek().at(0).reason(), reason.substr(0, 4095));
}

TEST_F(TestBusTest, OptionsOutOfRangeAreRefused) {
    for (const ConsumeOptions& options : std::initializer_list<ConsumeOptions>{
             {.concurrency = 0}, {.retry = {.attempts = 0}}, {.timeout = 0ms}, {.lease = 99ms}, {.batch_size = 0}}) {
        EXPECT_THROW(std::ignore = queue.consume([](const Text&) {}, options), UsageError);
    }
    EXPECT_THROW(queue.publish("body", {.delay = -1ms}), UsageError);
    EXPECT_THROW(queue.publish("body", {.at = Timestamp::max()}), UsageError);
    EXPECT_THROW(queue.publish_batch(seen, {.id = "shared"}), UsageError);
    EXPECT_THROW(std::ignore = bus.queue("jobs", {.max_bytes = 0}), UsageError);
    EXPECT_THROW(bus.advance(-1ms), UsageError);
}

TEST_F(TestBusTest, AHandlerMayStopItsConsumerButNotWaitForIt) {
    std::optional<Consumer> consumer;
    consumer = queue.consume([&](const Text& message) {
        EXPECT_THROW(consumer->drain(), UsageError);
        EXPECT_THROW(bus.close(), UsageError);
        consumer->stop();
        seen.push_back(message.payload());
    });
    queue.publish_batch(std::vector<std::string>{"first", "second"});
    EXPECT_TRUE(consumer->wait_for(1s));
    EXPECT_THAT(seen, ElementsAre("first"));
    EXPECT_EQ(queue.stats().ready, 1);
}

TEST(TestBus, AFailureThatNobodySawBecomesANotice) {
    std::vector<Notice::Kind> notices;
    {
        const TestBus bus{{.on_notice = [&](const Notice& notice) { notices.push_back(notice.kind); }}};
        bus.exchange("unbound").publish_async("body").detach();
    }
    EXPECT_THAT(notices, ElementsAre(Notice::Kind::publish_failed));
}

TEST(TestBus, EveryRunIsTheSame) {
    const auto first_envelope = [] {
        const TestBus bus;
        bus.queue("jobs").publish("body");
        return bus.queue("jobs").peek().at(0).envelope();
    };
    EXPECT_EQ(first_envelope(), first_envelope());
}

}  // namespace
}  // namespace millrace
