// What make_back_end and the streams above it do when one of the three calls misbehaves.

#include <gmock/gmock.h>

#include <atomic>

#include "support/fake_queue.hpp"
#include "testing/conformance/journal.hpp"

namespace millrace::test {
namespace {

using namespace conformance;
using testing::HasSubstr;

/// Lets a test step in at each call. Set the hooks before connecting.
class HookedQueue final : public FakeQueue {
public:
    std::function<void()> before_send = [] {};
    std::function<void(std::vector<Received>&)> after_receive = [](std::vector<Received>&) {};
    std::atomic<int> renewals = 0;
    std::atomic<int> redeliveries = 0;

    void send(std::string_view queue, std::span<const std::string> messages, Instant deadline) override {
        before_send();
        FakeQueue::send(queue, messages, deadline);
    }

    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override {
        std::vector<Received> messages = FakeQueue::receive(queue, most, lease, deadline);
        redeliveries += !messages.empty() && messages.front().redelivered ? 1 : 0;
        after_receive(messages);
        return messages;
    }

    void extend(std::string_view queue, std::span<Received> messages, Duration lease, Instant deadline) override {
        FakeQueue::extend(queue, messages, lease, deadline);
        ++renewals;
    }
};

class ThreeCalls : public testing::Test {
protected:
    const Bus& connect(SimpleQueueOptions options) {
        const std::string url = service_.emplace(std::move(options), queue).url() + "?store=memory:";
        return bus_.emplace(Bus::connect(url, {.on_notice = [](const Notice&) {}}));
    }

    void TearDown() override { bus_.reset(); }

    std::shared_ptr<HookedQueue> queue = std::make_shared<HookedQueue>();
    Journal journal;

private:
    std::optional<FakeService> service_;
    std::optional<Bus> bus_;
};

TEST_F(ThreeCalls, ALongBatchGetsThroughAThrottleWithNoRepeat) {
    queue->before_send = [calls = 0]() mutable {
        if (++calls % 3 == 0) {
            throw Unavailable{"throttled"};
        }
    };
    const TextQueue jobs = connect({.max_batch = 5}).queue("jobs");
    jobs.publish_batch(numbered(50));
    expect_holds(jobs, numbered(50));
}

TEST_F(ThreeCalls, APermanentFailureAfterSomeOfABatchIsAnUnknownOutcome) {
    queue->before_send = [calls = 0]() mutable {
        if (++calls > 1) {
            throw SetupError{"no rights"};
        }
    };
    const TextQueue jobs = connect({.max_batch = 1}).queue("jobs");
    EXPECT_THAT([&] { jobs.publish_batch(numbered(2)); },
                testing::ThrowsMessage<OutcomeUnknown>(testing::StrEq("no rights")));
}

TEST_F(ThreeCalls, ADelayedMessageIsSentAgainAfterAFailure) {
    queue->before_send = [calls = 0]() mutable {
        if (++calls == 1) {
            throw Unavailable{"throttled"};
        }
    };
    const TextQueue jobs = connect({}).queue("jobs");
    jobs.publish("later", {.delay = 1ms});
    expect_holds(jobs, {"later"});
}

TEST_F(ThreeCalls, TheLargestBodyLeavesRoomForItsEnvelope) {
    const TextQueue jobs = connect({.max_message_bytes = 65'536}).queue("jobs");
    expect_refused(Refused::Reason::too_large, [&] { jobs.publish(noise(57'345)); });
    jobs.publish(noise(57'344));
    expect_holds(jobs, {noise(57'344)});
}

TEST_F(ThreeCalls, TwoMessagesWithOneNumberAreAFailureAndNoLoss) {
    queue->after_receive = [](std::vector<SimpleQueue::Received>& messages) {
        for (SimpleQueue::Received& message : messages) {
            message.sequence = 0;
        }
    };
    const TextQueue jobs = connect({}).queue("jobs");
    jobs.publish_batch(numbered(2));
    const auto first = pull_one(jobs);
    EXPECT_THAT([&] { std::ignore = jobs.pull(); }, testing::ThrowsMessage<Error>(HasSubstr("two messages")));
    EXPECT_EQ(queue->contents("jobs").size(), 2U);
}

TEST_F(ThreeCalls, EventsWhoseReplyWasLostAreNotOvertaken) {
    queue->after_receive = [struck = false](std::vector<SimpleQueue::Received>& messages) mutable {
        if (!messages.empty() && !std::exchange(struck, true)) {
            throw OutcomeUnknown{"the reply was lost"};
        }
    };
    const TextStreams streams = provider(connect({.extends = true, .max_batch = 2}), 1);
    publish_numbers(streams, 1, 0, 6);
    const Subscription subscription = follow(streams, "reader", journal.handler(), {.lease = 1s});
    expect_numbers(journal.wait_for_distinct(6), 1, 6);
}

TEST_F(ThreeCalls, ASecondConsumerOfAnOrderedQueueOnOneBusIsRefused) {
    const auto ordered = connect({.extends = true}).ordered_queue("jobs");
    const Subscription first = ordered.consume([](const RawMessage&) {});
    EXPECT_THROW(std::ignore = ordered.consume([](const RawMessage&) {}), UsageError);
}

class SlowSubscriber : public ThreeCalls, public testing::WithParamInterface<bool> {};

// With extend() its messages are renewed. Without, they come again and are known by their numbers.
TEST_P(SlowSubscriber, OutlastsItsMessagesLeaseAndGetsEachEventOnce) {
    const TextStreams streams = provider(connect({.extends = GetParam()}), 1);
    publish_numbers(streams, 1, 0, 5);
    Gate gate;
    const auto handler = [&](const TextEvent& event) {
        gate.pass();
        journal.add(event);
    };
    Subscription subscription = follow(streams, "reader", handler, {.lease = 2s});
    eventually("the lease has passed", [&] { return GetParam() ? queue->renewals > 3 : queue->redeliveries > 0; });
    gate.open();
    publish_numbers(streams, 1, 5, 6);
    expect_numbers(journal.wait_for(6), 1, 6);
    finish(subscription);
    EXPECT_THAT(queue->contents("millrace.partition.stream.events.0"), testing::IsEmpty());
}

// Without extend() what was received cannot be given back, and later events must wait until it shows again.
TEST_P(SlowSubscriber, IsNotOvertakenWhenItsAgentsStopAndStart) {
    const TextStreams streams = provider(connect({.extends = GetParam()}), 1);
    publish_numbers(streams, 1, 0, 10);
    Subscription first = follow(streams, "reader", journal.handler(), {.limit = 3, .lease = 2s});
    journal.wait_for(3);
    finish(first);
    publish_numbers(streams, 1, 10, 15);
    const Subscription second = follow(streams, "reader", journal.handler());
    expect_numbers(journal.wait_for(15), 1, 15);
}

INSTANTIATE_TEST_SUITE_P(Extends, SlowSubscriber, testing::Bool());

}  // namespace
}  // namespace millrace::test
