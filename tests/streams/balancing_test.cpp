// Processes that share a subscription.

#include <list>

#include "streams/fixture.hpp"

namespace millrace::test {
namespace {

class Balancing : public ManualClockTest {
protected:
    struct Node {
        std::shared_ptr<Line> line;
        Bus bus;
        Subscription subscription;
    };

    Node join(SubscribeOptions options = {}) {
        auto line = std::make_shared<Line>();
        Bus process = connect({}, line);
        options.lease = 2s;
        Subscription subscription = process.streams("p").subscribe_namespace("n", "s", seen_.handler(), options);
        return {line, std::move(process), std::move(subscription)};
    }

    static std::vector<std::uint32_t> owned(const Node& node) { return node.subscription.stats().partitions; }
    [[nodiscard]] const Seen& seen() const { return seen_; }

private:
    Seen seen_;
};

TEST_F(Balancing, SixPartitionsStayEvenOverFourThreeTwoAndThreeNodesAndAHandOverRepeatsNothing) {
    const TextStreams provider = open({.partitions = 6});
    std::list<Node> nodes;
    int round = 0;
    for (const std::size_t count : {4U, 3U, 2U, 3U}) {
        publish_to_many(provider, 12, round, round + 1);
        while (nodes.size() != count) {
            nodes.size() < count ? nodes.push_back(join({.checkpoint_interval = 1h})) : nodes.pop_front();
        }
        advance(1s);
        std::size_t total = 0;
        for (const Node& node : nodes) {
            EXPECT_THAT(owned(node).size(), testing::AnyOf(6 / count, (5 + count) / count));
            total += owned(node).size();
        }
        EXPECT_EQ(total, 6);
        ++round;
    }
    for (const std::string& key : numbers(0, 12)) {
        EXPECT_EQ(seen().of(key), numbers(0, 4));
    }
}

TEST_F(Balancing, TakeoverIsBoundedAndTheFormerOwnerCannotCommit) {
    const TextStreams provider = open({.partitions = 1});
    Node former = join();
    advance(1s);
    former.line->cut = true;
    publish_to_many(provider, 1, 0, 1);
    const Node heir = join();
    advance(4s);
    EXPECT_THAT(owned(heir), SizeIs(1));
    publish_to_many(provider, 1, 1, 2);
    advance(2s);

    former.line->cut = false;
    advance(2s);
    EXPECT_THAT(seen().all(), ElementsAre("0", "0", "1"));
    EXPECT_THAT(owned(former), IsEmpty());
    EXPECT_EQ(provider.subscriptions().at(0).partitions.at(0).lag, 0);
    EXPECT_THAT(notices(Notice::Kind::lease_lost), SizeIs(1));
}

TEST_F(Balancing, ALeaseIsRenewedAndASubscriptionResumesAfterAnOutage) {
    const TextStreams provider = open({.partitions = 1});
    const Node owner = join();
    advance(1s);
    {
        const Node standby = join();
        advance(1min);
        EXPECT_THAT(owned(standby), IsEmpty());
    }
    owner.line->cut = true;
    advance(1min);
    publish_to_many(provider, 1, 0, 1);
    EXPECT_THAT(owner.subscription.stats().failure, HasSubstr("cut"));
    owner.line->cut = false;
    EXPECT_TRUE(reaches(seen(), 1));
}

TEST_F(Balancing, ACheckpointThatIsFencedIsReportedAsFailed) {
    const TextStreams provider = open({.partitions = 1});
    Node owner = join({.checkpoint_interval = 1h});
    for (int round = 0; round < 2; ++round) {
        publish_to_many(provider, 1, round, round + 1);
        advance(1s);
    }
    provider.seek("s", Start::first());
    EXPECT_THROW(owner.subscription.checkpoint(), Unavailable);
    ASSERT_TRUE(reaches(seen(), 4));
    EXPECT_THAT(seen().all(), ElementsAre("0", "1", "0", "1"));
}

TEST_F(Balancing, MaturityDelaysMoves) {
    const Node old = join();
    advance(1s);
    const Node young = join({.maturity = 1min});
    advance(55s);
    EXPECT_THAT(owned(young), IsEmpty());
    advance(10s);
    EXPECT_THAT(owned(young), SizeIs(4));
}

TEST_F(Balancing, StaticAssignmentTakesExactlyItsPartitionsAndAnUnreadOneRaisesAStallAlarm) {
    const TextStreams provider = open({.partitions = 3});
    const Node node = join({.partitions = {0, 2}});
    publish_to_many(provider, 20, 0, 1);
    advance(1min);
    EXPECT_THAT(owned(node), ElementsAre(0, 2));
    EXPECT_THAT(bus().health(), ElementsAre(testing::Field(&Problem::kind, Problem::Kind::stalled)));
}

TEST_F(Balancing, APartitionWhoseProgressWasThrownAwayIsStillGivenUp) {
    expect_errors();
    const TextStreams provider = open({.partitions = 1});
    const auto full = bus().queue("full", {.max_bytes = 1, .when_full = WhenFull::reject});
    const Bus failing = connect({.publishing = {.confirm_timeout = 100ms}});
    const auto out = failing.queue("full");
    full.publish("fills it");
    const Subscription first =
        failing.streams("p").subscribe_namespace("n", "s", [&](const TextEvent&) { out.publish_async("x").detach(); });
    publish_to_many(provider, 1, 0, 1);
    ASSERT_TRUE(eventually([&] { return !notices(Notice::Kind::error).empty(); }));
    failing.streams("p").stop_agents();

    const Node heir = join();
    EXPECT_TRUE(reaches(seen(), 1)) << "no checkpoint passes an event whose publish failed";
}

}  // namespace
}  // namespace millrace::test
