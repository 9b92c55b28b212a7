// Rewinding, the cache and retention.

#include "streams/fixture.hpp"

namespace millrace::test {
namespace {

using Rewind = EachBackEndTest;

Bodies kilobytes(int count) {
    Bodies bodies = numbers(0, count);
    for (std::string& body : bodies) {
        body.resize(1000, '.');
    }
    return bodies;
}

TEST_P(Rewind, AtIncludesItsEventAfterDoesNotAndAFuturePositionWaits) {
    const TextStreams provider = open();
    const auto stream = provider.stream("n", "k");
    stream.publish_batch(numbers(0, 4));
    std::vector<Position> at;
    ASSERT_TRUE(stream
                    .subscribe([&](const TextEvent& event) { at.push_back(event.position()); },
                               {.from = Start::first(), .limit = 2})
                    .wait_for(patience));

    EXPECT_EQ(read(stream, Start::at(Position::parse(at.at(1).to_string()))), numbers(1, 4));
    EXPECT_EQ(read(stream, Start::after(at[1])), numbers(2, 4));
    EXPECT_EQ(read(stream, Start::last(1h)), numbers(0, 4));
    EXPECT_EQ(read(stream, Start::since(Timestamp{})), numbers(0, 4));
    EXPECT_THAT(read(stream, Start::next()), IsEmpty());
    EXPECT_THROW(std::ignore = read(bus().streams("q").stream("n", "k"), Start::at(at[1])), UsageError);

    Seen future;
    const Subscription waiting = stream.subscribe(future.handler(), {.from = Start::at({at[1].domain(), 6})});
    publish_each(stream, numbers(4, 8));
    ASSERT_TRUE(reaches(future, 2));
    EXPECT_EQ(future.all(), numbers(6, 8));
}

TEST_P(Rewind, ReplayReadsStorageAndJoinsTheLiveFlowWithNoGapOrRepeat) {
    const Bus small = connect({.stream_cache_bytes = 2000});
    const TextStreams provider = small.streams("p");
    const auto stream = provider.stream("n", "k");
    Seen live;
    Seen replay;
    const Subscription first = stream.subscribe("live", live.handler());
    publish_each(stream, numbers(0, 50));
    const Subscription second = stream.subscribe(replay.handler(), {.from = Start::first()});
    publish_each(stream, numbers(50, 100));
    ASSERT_TRUE(reaches(live, 100) && reaches(replay, 100));
    EXPECT_EQ(replay.all(), numbers(0, 100));

    provider.seek("live", Start::first());
    ASSERT_TRUE(reaches(live, 200) && idles(first));
    const Bodies twice = live.all();
    EXPECT_EQ(Bodies(twice.begin() + 100, twice.end()), numbers(0, 100));
}

TEST_P(Rewind, ALaggardNeitherDelaysTheOthersNorLosesWhatLeftTheCache) {
    const Bus small = connect({.stream_cache_bytes = 4000});
    const auto stream = small.streams("p").stream("n", "k");
    Seen fast;
    Seen slow;
    const Subscription laggard = stream.subscribe([&](const TextEvent& event) {
        EXPECT_TRUE(reaches(fast, 40));
        slow.add("k", event.payload());
    });
    const Subscription leader = stream.subscribe(fast.handler());
    publish_each(stream, kilobytes(40));

    ASSERT_TRUE(reaches(slow, 40));
    EXPECT_TRUE(slow.all() == kilobytes(40));
    EXPECT_THAT(notices(Notice::Kind::gap), IsEmpty());
}

TEST_P(Rewind, RetentionByBytesReportsOnlyARealGapWithItsRange) {
    const TextStreams provider = open({.partitions = 1, .max_bytes = 20'000, .keep_unread = false});
    const auto stream = provider.stream("n", "k");
    provider.create_subscription(Selector::all(), "s");
    publish_each(stream, kilobytes(50));
    EXPECT_LE(provider.stats().partitions[0].bytes, 21'500);

    Seen seen;
    const Subscription subscription = provider.subscribe(Selector::all(), "s", seen.handler());
    ASSERT_TRUE(idles(subscription));
    const std::uint64_t missed = subscription.stats().missed;
    EXPECT_EQ(missed + seen.size(), 50);
    // PostgreSQL frees a whole table at a time, and until then what was trimmed is no loss.
    ASSERT_EQ(missed > 0, GetParam() != "postgres");
    ASSERT_TRUE(eventually([&] { return notices(Notice::Kind::gap).size() == (missed > 0 ? 1U : 0U); }));
    for (const Notice& gap : notices(Notice::Kind::gap)) {
        EXPECT_EQ(gap.first, 0);
        EXPECT_EQ(gap.count, std::stoul(seen.all().at(0)));
    }
}

TEST_P(Rewind, ABacklogThatIsUnreadThrottlesProducersUntilItIsRead) {
    const TextStreams provider = open({.partitions = 1, .max_bytes = 20'000});
    provider.create_subscription(Selector::all(), "s");
    const Bus impatient = connect({.publishing = {.confirm_timeout = 500ms}});
    EXPECT_THROW(publish_each(impatient.streams("p").stream("n", "refused"), kilobytes(50)), Refused);

    Seen seen;
    const Subscription subscription =
        provider.subscribe(Selector::all(), "s", seen.handler(), {.checkpoint_interval = 5ms});
    publish_each(provider.stream("n", "k"), kilobytes(50));
    EXPECT_TRUE(eventually([&] { return seen.of("k") == kilobytes(50); }));
    EXPECT_EQ(subscription.stats().missed, 0);
}

MILLRACE_ON_EACH_BACK_END(Rewind);

using Retention = ManualClockTest;

TEST_F(Retention, OldEventsGoAndATimeFindsTheRest) {
    const auto stream = open({.retention = 1h}).stream("n", "k");
    for (const std::string& body : numbers(0, 4)) {
        stream.publish(body);
        advance(25min);
    }
    EXPECT_EQ(read(stream, Start::first()), numbers(2, 4));
    EXPECT_EQ(read(stream, Start::last(30min)), numbers(3, 4));
}

TEST_F(Retention, AnAbandonedSubscriptionKeepsItsEventsAndShowsInHealthUntilItExpires) {
    const TextStreams provider = open({.retention = 1min});
    const auto stream = provider.stream("n", "k");
    provider.create_subscription(Selector::all(), "s", {.expiry = 1h});
    stream.publish("unread");
    advance(30min);
    EXPECT_THAT(read(stream, Start::first()), ElementsAre("unread"));
    EXPECT_THAT(bus().health(), ElementsAre(testing::Field(&Problem::kind, Problem::Kind::abandoned)));

    advance(35min);
    EXPECT_THAT(notices(Notice::Kind::expired), SizeIs(1));
    EXPECT_THAT(read(stream, Start::first()), IsEmpty());
    EXPECT_THAT(bus().health(), IsEmpty());
}

}  // namespace
}  // namespace millrace::test
