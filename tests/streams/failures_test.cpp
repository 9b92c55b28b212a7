// Handlers that fail, on streams and on ordered queues.

#include "streams/fixture.hpp"

namespace millrace::test {
namespace {

/// Fails event "1" of the key "0" until it is mended.
class Failures : public EachBackEndTest {
protected:
    Subscription subscribe(const TextStreams& provider, std::string_view name, SubscribeOptions options = {}) {
        options.retry = Retry::fixed(2, 1ms);
        return provider.subscribe_namespace(
            "n", name, [this](const TextEvent& event) { handle(event.key(), event.payload()); }, options);
    }

    Subscription consume(const OrderedQueue<std::string>& queue, Recourse recourse) {
        return queue.consume([this](const Message<std::string>& message) { handle(message.key(), message.payload()); },
                             {.retry = Retry::fixed(2, 1ms), .when_exhausted = recourse});
    }

    OrderedQueue<std::string> filled_queue() {
        std::ignore = open();
        auto queue = bus().ordered_queue("q", {.partitions = 1});
        queue.publish_batch(numbers(0, 3), {.key = "0"});
        queue.publish_batch(numbers(0, 3), {.key = "1"});
        return queue;
    }

    void handle(std::string_view key, const std::string& body) {
        if (!mended_ && key == "0" && body == "1") {
            ++failures_;
            throw std::runtime_error{"poison"};
        }
        seen_.add(key, body);
    }

    [[nodiscard]] bool shows(Problem::Kind kind) const {
        return eventually([&] { return std::ranges::count(bus().health(), kind, &Problem::kind) == 1; });
    }

    [[nodiscard]] const Seen& seen() const { return seen_; }
    [[nodiscard]] int failures() const { return failures_; }
    void mend() { mended_ = true; }

private:
    Seen seen_;
    std::atomic<bool> mended_{false};
    std::atomic<int> failures_{0};
};

TEST_P(Failures, TransientFaultsLoseNothingAndKeepEachStreamInOrder) {
    const TextStreams provider = open({.partitions = 2});
    Seen got;
    const auto flaky = [&](const TextEvent& event) {
        if (event.attempt() == 1 && std::stoi(event.payload()) % 7 == 0) {
            return Ack::retry_after(0ms);
        }
        got.add(event.key(), event.payload());
        return Ack::accept();
    };
    const Subscription subscription = provider.subscribe_namespace("n", "s", flaky, {.concurrency = 4, .max_held = 3});
    for (int first = 0; first < 100; first += 10) {
        publish_to_many(provider, 10, first, first + 10);
    }
    ASSERT_TRUE(reaches(got, 1000));
    for (const std::string& key : numbers(0, 10)) {
        EXPECT_EQ(got.of(key), numbers(0, 100));
    }
}

TEST_P(Failures, APoisonEventHaltsOnlyItsStreamAcrossARestartUntilItIsResumed) {
    const TextStreams provider = open({.partitions = 1});
    publish_to_many(provider, 2, 0, 3);
    {
        const Subscription first = subscribe(provider, "s");
        ASSERT_TRUE(shows(Problem::Kind::halted) && reaches(seen(), 4));
    }
    mend();
    Subscription second = subscribe(provider, "s");
    ASSERT_TRUE(idles(second));
    EXPECT_THAT(seen().of("0"), ElementsAre("0"));

    second.resume(second.stats().halted.at(0).key);
    ASSERT_TRUE(reaches(seen(), 6));
    EXPECT_EQ(seen().of("0"), numbers(0, 3));
    EXPECT_TRUE(eventually([&] { return bus().health().empty(); }));
}

TEST_P(Failures, OnlyThePoisonEventOfABatchIsDeadLetteredWithItsAttemptsAndReason) {
    const TextStreams provider = open();
    provider.stream("n", "k").publish_batch(numbers(0, 5));
    Seen got;
    const auto handler = [&](std::span<const TextEvent> batch) {
        if (std::ranges::count(batch, "2", &TextEvent::payload) > 0) {
            throw std::runtime_error{"poison"};
        }
        std::ranges::for_each(batch, got.handler());
    };
    const auto on_failure = [](const DeliveryFailure& failure) {
        return failure.event.body() == "2" ? Recourse::dead_letter : Recourse::halt;
    };
    const Subscription subscription = provider.subscribe_batch(
        Selector::all(), "s", handler, {.retry = Retry::fixed(3, 1ms), .on_failure = on_failure});

    ASSERT_TRUE(reaches(got, 4));
    EXPECT_THAT(got.all(), ElementsAre("0", "1", "3", "4"));
    const std::vector<RawMessage> dead = bus().queue("p.dlq").peek();
    ASSERT_THAT(dead, SizeIs(1));
    EXPECT_EQ(dead[0].attempt(), 3);
    EXPECT_EQ(dead[0].reason(), "poison");
}

TEST_P(Failures, AFaultStopsDurableAndEphemeralSubscriptionsUntilTheyAreResumed) {
    const TextStreams provider = open();
    publish_to_many(provider, 1, 0, 3);
    Subscription durable = subscribe(provider, "s", {.when_exhausted = Recourse::fault});
    ASSERT_TRUE(shows(Problem::Kind::faulted));
    Subscription ephemeral = subscribe(provider, "", {.when_exhausted = Recourse::fault});
    ASSERT_TRUE(eventually([&] { return failures() == 4 && provider.running_agents() == 0; }));
    EXPECT_THAT(ephemeral.stats().failure, HasSubstr("poison"));

    mend();
    durable.resume();
    ephemeral.resume();
    ASSERT_TRUE(reaches(seen(), 6));
    EXPECT_THAT(seen().all(), UnorderedElementsAre("0", "0", "1", "1", "2", "2"));
}

TEST_P(Failures, NoCheckpointPassesAnEventThatIsBeingHandled) {
    const TextStreams provider = open({.partitions = 1});
    Seen entered;
    Seen released;
    Subscription subscription =
        provider.subscribe_namespace("n", "s",
                                     [&](const TextEvent& event) {
                                         entered.add(event.key(), event.payload());
                                         EXPECT_TRUE(event.key() != "0" || reaches(released, 1));
                                     },
                                     {.concurrency = 2});
    publish_to_many(provider, 3, 0, 2);
    ASSERT_TRUE(reaches(entered, 5)) << "other keys of the partition run meanwhile";
    subscription.checkpoint();
    EXPECT_EQ(provider.subscriptions().at(0).partitions.at(0).lag, 6);
    EXPECT_THAT(entered.of("0"), ElementsAre("0"));
    released.add("", "");
}

TEST_P(Failures, AnOrderedQueueHaltsAKeyByDefaultAndKeepsItsOrderAcrossARestart) {
    const auto queue = filled_queue();
    {
        const Subscription first = consume(queue, SubscribeOptions{}.when_exhausted);
        ASSERT_TRUE(shows(Problem::Kind::halted) && reaches(seen(), 4));
    }
    mend();
    queue.resume("0");
    const Subscription second = consume(queue, Recourse::halt);
    ASSERT_TRUE(reaches(seen(), 6));
    EXPECT_EQ(seen().of("0"), numbers(0, 3));
    EXPECT_THROW(queue.publish("no key"), UsageError);
}

TEST_P(Failures, AnOrderedQueuesRetryHoldsItsKeyForAsLongAsItKeepsRetrying) {
    const Subscription worker = consume(filled_queue(), Recourse::keep_retrying);
    ASSERT_TRUE(eventually([&] { return failures() > 4; }));
    EXPECT_THAT(seen().all(), ElementsAre("0", "0", "1", "2"));
    mend();
    ASSERT_TRUE(reaches(seen(), 6));
    EXPECT_EQ(seen().of("0"), numbers(0, 3));
}

TEST_P(Failures, AnOrderedQueueCanSkipToTheDeadLetters) {
    const Subscription worker = consume(filled_queue(), Recourse::dead_letter);
    ASSERT_TRUE(reaches(seen(), 5));
    EXPECT_THAT(seen().of("0"), ElementsAre("0", "2"));
    EXPECT_EQ(bus().queue("q.dlq").peek().at(0).body(), "1");
}

MILLRACE_ON_EACH_BACK_END(Failures);

}  // namespace
}  // namespace millrace::test
