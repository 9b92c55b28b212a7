// Providers, events, and explicit and implicit subscriptions.

#include <list>
#include <set>
#include <thread>

#include "streams/fixture.hpp"

namespace millrace::test {
namespace {

struct Alarm {
    int level;
};

}  // namespace
}  // namespace millrace::test

template <>
inline constexpr std::string_view millrace::type_name<millrace::test::Alarm> = "alarm";

template <>
struct millrace::Codec<millrace::test::Alarm> {
    static constexpr std::string_view content_type = "text/plain";
    static std::string encode(const test::Alarm& alarm) { return std::to_string(alarm.level); }
    static test::Alarm decode(std::string_view body) { return {std::stoi(std::string{body})}; }
};

namespace millrace::test {
namespace {

using Subscriptions = EachBackEndTest;

TEST_P(Subscriptions, ManyProducersAndConsumersAgreeWhicheverJoinsFirst) {
    const TextStreams here = open();
    const Bus other = connect();
    const TextStreams there = other.streams("p");
    Seen early;
    Seen late;
    const Subscription first = there.subscribe_namespace("n", "early", early.handler());
    publish_to_many(here, 20, 0, 10);
    publish_to_many(there, 20, 10, 20);
    const Subscription second = here.subscribe_namespace("n", "late", late.handler(), {.concurrency = 4});

    ASSERT_TRUE(reaches(early, 400) && reaches(late, 400));
    for (const std::string& key : numbers(0, 20)) {
        EXPECT_EQ(early.of(key), numbers(0, 20));
        EXPECT_EQ(late.of(key), numbers(0, 20));
    }
}

TEST_P(Subscriptions, ProvidersAreApartAndKeepTheirDirectionAndMapping) {
    const TextStreams provider = open({.partitions = 3});
    const auto reader = bus().streams("p", {.direction = Direction::read_only}).stream("", "k");
    const auto writer = bus().streams("p", {.direction = Direction::write_only}).stream("", "k");
    writer.publish("mine");
    bus().streams("q").stream("", "k").publish("another's");

    EXPECT_THAT(read(reader, Start::first()), ElementsAre("mine"));
    EXPECT_THROW(reader.publish("x"), UsageError);
    EXPECT_THROW(std::ignore = writer.subscribe([](const TextEvent&) {}), UsageError);
    EXPECT_THROW(std::ignore = connect().streams("p", {.partitions = 4}), UsageError);
    const Mapper own{"own", [](std::string_view, std::uint32_t) { return 2U; }};
    EXPECT_THROW(std::ignore = bus().streams("p", {.mapper = own}), UsageError);
    EXPECT_EQ(bus().streams("r", {.mapper = own}).partition_of({"n", "k"}), 2);
    EXPECT_THAT(bus().streams("q").stats().partitions, SizeIs(8));
}

TEST_P(Subscriptions, ABatchOfMixedTypesKeepsEachEventsPositionAndContext) {
    const auto stream = open().stream("n", "k");
    {
        const ContextScope scope{{{"tenant", "acme"}}};
        stream.publish(EventBatch{}.add(std::string{"a"}, {.type = "one"}).add(std::string{"b"}, {.type = "two"}));
    }
    std::vector<TextEvent> events;
    Subscription subscription = stream.subscribe_batch(
        "", [&](std::span<const TextEvent> batch) { std::ranges::copy(batch, std::back_inserter(events)); },
        {.from = Start::first(), .limit = 2});

    ASSERT_TRUE(subscription.wait_for(patience));
    ASSERT_THAT(events, SizeIs(2));
    EXPECT_EQ(events[0].type(), "one");
    EXPECT_EQ(events[1].type(), "two");
    EXPECT_TRUE(events[0].position() < events[1].position());
    EXPECT_EQ(events[1].context(), (Context{{"tenant", "acme"}}));
}

TEST_P(Subscriptions, ATypedSubscriberPassesOverOtherTypesAndParksWhatItCannotDecode) {
    open().stream("n", "k").publish(
        EventBatch{}.add(Alarm{1}).add(std::string{"7"}).add(std::string{"bad"}, {.type = "alarm"}).add(Alarm{2}));
    Seen seen;
    const Subscription subscription = bus().streams<Alarm>("p").subscribe_namespace(
        "n", "s", [&](const Event<Alarm>& event) { seen.add("k", std::to_string(event.payload().level)); },
        {.when_exhausted = Recourse::dead_letter});

    ASSERT_TRUE(reaches(seen, 2));
    EXPECT_THAT(seen.all(), ElementsAre("1", "2"));
    EXPECT_EQ(bus().queue("p.parked").peek().at(0).body(), "bad");
}

TEST_P(Subscriptions, ParallelProducersSubscribersAndTrimsNeitherDeadlockNorPassAnUncommittedEvent) {
    const TextStreams provider = open({.partitions = 2, .retention = 0ms});
    provider.create_subscription(Selector::all(), "s");
    Seen seen;
    const Subscription subscription =
        provider.subscribe(Selector::all(), "s", seen.handler(), {.checkpoint_interval = 1ms});
    std::list<Bus> processes;
    std::vector<std::jthread> producers;
    for (const std::string& key : numbers(0, 3)) {
        producers.emplace_back([key, its = processes.emplace_back(connect()).streams("p")] {
            for (int first = 0; first < 50; first += 10) {
                Seen own;
                Subscription brief = its.stream("n", key).subscribe(key, own.handler(), {.from = Start::first()});
                publish_each(its.stream("n", key), numbers(first, first + 10));
                EXPECT_EQ(brief.stats().missed, 0);
                brief.unsubscribe();
            }
        });
    }
    producers.clear();

    ASSERT_TRUE(reaches(seen, 150));
    for (const std::string& key : numbers(0, 3)) {
        EXPECT_EQ(seen.of(key), numbers(0, 50));
    }
}

TEST_P(Subscriptions, AProducerCanEndOrFailAStreamDurably) {
    const TextStreams provider = open();
    provider.stream("n", "ended").publish("last");
    provider.stream("n", "ended").end();
    provider.stream("n", "failed").fail("pump broke");
    Seen seen;
    for (const std::string key : {"ended", "failed"}) {
        const auto on_end = [&](const StreamEnd& end) { seen.add(key, end.error.value_or("end")); };
        EXPECT_TRUE(provider.stream("n", key)
                        .subscribe(key, seen.handler(), {.from = Start::first(), .on_end = on_end})
                        .wait_for(patience));
    }
    EXPECT_THAT(seen.all(), ElementsAre("last", "end", "pump broke"));
}

TEST_P(Subscriptions, EachGetsEverythingAndRemovingOneSparesTheOthers) {
    const TextStreams provider = open();
    const auto stream = provider.stream("n", "k");
    for (const std::string& name : numbers(0, 10)) {
        provider.create_subscription(Selector::stream(stream.id()), name);
    }
    Seen kept;
    Seen removed;
    const Subscription one = stream.subscribe("1", kept.handler());
    Subscription two = stream.subscribe("2", removed.handler());
    stream.publish("both");
    ASSERT_TRUE(reaches(removed, 1));
    EXPECT_THAT(stream.subscriptions(), SizeIs(10));

    EXPECT_TRUE(provider.unsubscribe("2"));
    EXPECT_TRUE(two.wait_for(patience));
    EXPECT_THAT(stream.subscriptions(), SizeIs(9));
    stream.publish("one");
    ASSERT_TRUE(reaches(kept, 2));
    EXPECT_THAT(removed.all(), ElementsAre("both"));
    for (const std::string& name : numbers(0, 10)) {
        EXPECT_EQ(provider.unsubscribe(name), name != "2");
    }
    EXPECT_THAT(stream.subscriptions(), IsEmpty());
}

TEST_P(Subscriptions, TheStartIsFixedBeforeSubscribeReturns) {
    const auto stream = open().stream("n", "k");
    for (const std::string& round : numbers(0, 6)) {
        Seen seen;
        const Subscription subscription = stream.subscribe(round < "3" ? round : "", seen.handler());
        stream.publish(round);
        ASSERT_TRUE(reaches(seen, 1));
        EXPECT_THAT(seen.all(), ElementsAre(round));
    }
}

TEST_P(Subscriptions, AFullRestartKeepsSubscriptionsAndUnsubscribesAndRepeatsNothing) {
    Seen seen;
    for (int run = 0; run < 3; ++run) {
        const Bus process = connect();
        const auto stream = process.streams("p").stream("n", "k");
        Subscription kept = stream.subscribe("kept", seen.handler());
        EXPECT_THAT(stream.subscriptions(), SizeIs(1));
        stream.subscribe("gone", [](const TextEvent&) {}).unsubscribe();
        stream.publish(std::to_string(2 * run));
        ASSERT_TRUE(reaches(seen, static_cast<std::size_t>(2 * run) + 1));
        EXPECT_TRUE(kept.drain());
        stream.publish(std::to_string((2 * run) + 1));
    }
    EXPECT_EQ(seen.all(), numbers(0, 5));
}

TEST_P(Subscriptions, ResumingUnderTheSameNameVoidsTheOldHandleAndAHandlerMayFeedItself) {
    const auto stream = open().stream("n", "k");
    Subscription old = stream.subscribe("s", [](const TextEvent&) { ADD_FAILURE(); });
    Seen seen;
    const Subscription fresh = stream.subscribe("s", [&](const TextEvent& event) {
        seen.add("k", event.payload());
        if (seen.size() < 5) {
            stream.publish_async(std::to_string(seen.size())).detach();
        }
    });
    ASSERT_TRUE(old.wait_for(patience));
    stream.publish("0");
    ASSERT_TRUE(reaches(seen, 5));
    EXPECT_EQ(seen.all(), numbers(0, 5));
}

TEST_P(Subscriptions, SelectorsAndFiltersChooseEachEventAndAThrowingFilterPasses) {
    expect_errors();
    const TextStreams provider = open({.partitions = 1});
    for (const std::string ns : {"a.x", "a.y", "b", ""}) {
        provider.stream(ns, "k").publish(ns);
    }
    provider.stream("n", "k").publish_batch(numbers(0, 4));
    const auto chosen = [&](const Selector& selector, std::function<bool(const RawEvent&)> filter = {}) {
        Seen seen;
        EXPECT_TRUE(idles(provider.subscribe(selector, "", seen.handler(), {.filter = std::move(filter)})));
        return seen.all();
    };
    EXPECT_THAT(chosen(Selector::pattern("a.*")), ElementsAre("a.x", "a.y"));
    EXPECT_THAT(chosen(Selector::ns("")), ElementsAre(""));
    EXPECT_THAT(chosen(Selector::all()), SizeIs(8));
    EXPECT_THAT(chosen(Selector::ns("n"), [](const RawEvent& event) { return event.body()[0] % 2 == 0; }),
                ElementsAre("0", "2"));
    EXPECT_THAT(chosen(Selector::ns("n"), [](const RawEvent&) -> bool { throw std::runtime_error{"no"}; }), SizeIs(4));
}

/// Adds up its stream. An event's first attempt changes the sum and then fails if the event is "3".
struct Sum {
    Seen* sums;
    int sum = 0;

    void operator()(const TextEvent& event) {
        sum += std::stoi(event.payload());
        if (event.payload() == "3" && event.attempt() == 1) {
            throw std::runtime_error{"once"};
        }
        sums->add(event.key(), std::to_string(sum));
    }
    [[nodiscard]] std::string save() const { return std::to_string(sum); }
    void load(std::string_view state) { sum = std::stoi(std::string{state}); }
};

TEST_P(Subscriptions, SavedStateSurvivesEvictionAndRestartAndAFailedAttemptIsRolledBack) {
    const TextStreams provider = open({.partitions = 1});
    Seen sums;
    const auto factory = [&](const StreamId&) { return Sum{&sums}; };
    for (const int first : {1, 4}) {
        publish_to_many(provider, 10, first, first + 3);
        const Subscription subscription =
            provider.subscribe_namespace("n", "sums", factory, {.retry = Retry::fixed(2, 1ms), .max_objects = 4});
        ASSERT_TRUE(reaches(sums, static_cast<std::size_t>(first + 2) * 10) && idles(subscription));
        EXPECT_LE(subscription.stats().objects, 4);
    }
    for (const std::string& key : numbers(0, 10)) {
        EXPECT_THAT(sums.of(key), ElementsAre("1", "3", "6", "10", "15", "21"));
    }
}

TEST_P(Subscriptions, StoppedAgentsReadNoMoreAndStartWhereTheyStopped) {
    const TextStreams provider = open();
    Seen seen;
    const Subscription durable = provider.subscribe_namespace("n", "s", seen.handler());
    const Subscription ephemeral = provider.subscribe_namespace("n", "", seen.handler());
    publish_to_many(provider, 1, 0, 1);
    ASSERT_TRUE(reaches(seen, 2));
    provider.stop_agents();
    provider.stop_agents();
    publish_to_many(provider, 1, 1, 2);
    EXPECT_EQ(provider.running_agents(), 0);
    EXPECT_EQ(seen.size(), 2);

    provider.start_agents();
    ASSERT_TRUE(reaches(seen, 4) && idles(durable));
    EXPECT_THAT(seen.all(), ElementsAre("0", "0", "1", "1"));
    EXPECT_EQ(provider.running_agents(), 8);
}

MILLRACE_ON_EACH_BACK_END(Subscriptions);

using SubscriptionsOverTime = ManualClockTest;

TEST_F(SubscriptionsOverTime, AnIdleObjectIsEvictedAndNothingIsLostAfterAnyIdleTime) {
    const TextStreams provider = open({.retention = 1min});
    Seen sums;
    const Subscription subscription =
        provider.subscribe_namespace("n", "s", [&](const StreamId&) { return Sum{&sums}; });
    publish_to_many(provider, 1, 1, 2);
    advance(1min);
    EXPECT_EQ(subscription.stats().objects, 1);
    advance(10min);
    EXPECT_EQ(subscription.stats().objects, 0);

    publish_to_many(provider, 1, 5, 6);
    advance(0ms);  // The publish wakes it: no poll comes due.
    EXPECT_THAT(sums.all(), ElementsAre("1", "6"));
    EXPECT_THAT(notices(Notice::Kind::gap), IsEmpty());
}

TEST_F(SubscriptionsOverTime, StateAndCheckpointAreSavedTogetherOrNotAtAll) {
    const TextStreams provider = open({.partitions = 1});
    const auto line = std::make_shared<Line>();
    const Bus dying = connect({}, line);
    Seen sums;
    const auto factory = [&](const StreamId&) { return Sum{&sums}; };
    Subscription first = dying.streams("p").subscribe_namespace("n", "s", factory, {.lease = 1s});
    publish_to_many(provider, 1, 1, 2);
    ASSERT_TRUE(reaches(sums, 1));
    line->lost_replies = 2;
    first.checkpoint();
    line->cut = true;
    publish_to_many(provider, 1, 10, 11);
    ASSERT_TRUE(reaches(sums, 2));

    const Subscription second = provider.subscribe_namespace("n", "s", factory);
    ASSERT_TRUE(reaches(sums, 3));
    EXPECT_THAT(sums.all(), ElementsAre("1", "11", "11"));
}

TEST_F(SubscriptionsOverTime, SubscribingCostsTheSameHoweverManyThereAreAndAStorageFaultSurfaces) {
    const auto line = std::make_shared<Line>();
    const Bus process = connect({}, line);
    const TextStreams provider = process.streams("p");
    std::set<std::size_t> costs;
    for (const std::string& name : numbers(100, 200)) {
        line->bytes = 0;
        provider.create_subscription(Selector::all(), name);
        costs.insert(line->bytes);
    }
    EXPECT_THAT(costs, SizeIs(1));

    line->cut = true;
    EXPECT_THROW(provider.create_subscription(Selector::all(), "next"), Unavailable);
    line->cut = false;
    provider.create_subscription(Selector::all(), "next");
    EXPECT_THAT(provider.subscriptions(), SizeIs(101));
}

}  // namespace
}  // namespace millrace::test
