// A publisher that hears no answer sends again, and the batch must be stored once.

#include <tuple>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

enum class Shape : std::uint8_t { one_frame, several_frames, delayed };

constexpr auto marker = "Qz7#Xw9";

class LostReply : public PostgresTest, public testing::WithParamInterface<Shape> {
protected:
    /// Publishes the marker to "a", and with several frames to "b" too, while the network has a fault.
    static void publish_with(TcpProxy::Fault fault, TcpProxy& proxy, const Bus& bus) {
        const auto both = bus.exchange("both", ExchangeKind::fanout);
        both.bind("a");
        both.bind("b");
        both.publish("first");
        proxy.inject(fault, marker);
        if (GetParam() == Shape::several_frames) {
            both.publish(marker);
        } else {
            bus.queue("a").publish(marker, {.delay = GetParam() == Shape::delayed ? 1ms : 0ms});
        }
        EXPECT_TRUE(proxy.struck());
    }

    static void expect_stored_once(const Bus& bus) {
        EXPECT_THAT(take_all(bus.queue("a")), ElementsAre("first", marker));
        EXPECT_EQ(take_all(bus.queue("b")).size(), GetParam() == Shape::several_frames ? 2 : 1);
    }
};

TEST_P(LostReply, TheResendDoesNotDuplicate) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    publish_with(TcpProxy::Fault::drop_reply, proxy, bus);

    EXPECT_EQ(proxy.dropped_replies(), 1);
    expect_stored_once(bus);
}

TEST_P(LostReply, AFirstTryThatArrivesAfterTheResendDoesNotDuplicate) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    publish_with(TcpProxy::Fault::delay_request, proxy, bus);
    proxy.deliver_delayed();

    ASSERT_TRUE(eventually([&] { return proxy.dropped_replies() == 1; }));
    expect_stored_once(bus);
}

std::string name_of(const testing::TestParamInfo<Shape>& shape) {
    return Bodies{"one_frame", "several_frames", "delayed"}.at(static_cast<std::size_t>(shape.param));
}

INSTANTIATE_TEST_SUITE_P(, LostReply, testing::Values(Shape::one_frame, Shape::several_frames, Shape::delayed),
                         name_of);

using NoReply = PostgresTest;

TEST_F(NoReply, EndsAsOutcomeUnknownAndNotAsRefused) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()), {.confirm_timeout = 2s});
    const TextQueue queue = bus.queue("a");
    queue.publish("first");
    proxy.inject(TcpProxy::Fault::freeze, marker);
    const Confirm confirm = queue.publish_async(marker);
    ASSERT_TRUE(eventually([&] { return proxy.struck(); }));
    proxy.cut();

    EXPECT_THROW(confirm.wait(), OutcomeUnknown);
}

TEST_F(NoReply, TheResendDoesNotDuplicateAfterTheFirstTrysSegmentWasRecycled) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()), {.confirm_timeout = 2 * patience});
    const TextQueue queue = bus.queue("a");
    const Bus other = connect_recycling();
    queue.publish("first");
    proxy.inject(TcpProxy::Fault::freeze, marker);
    const Confirm confirm = queue.publish_async(marker);
    ASSERT_TRUE(eventually([&] { return other.queue("a").stats().ready == 2; }));
    proxy.cut();

    other.queue("a").publish_batch(noise(200, 10'000));
    ASSERT_EQ(take_all(other.queue("a")).size(), 202);
    ASSERT_TRUE(eventually([&] { return number("SELECT pg_relation_size('millrace.frames_0')") == 0; }));
    proxy.restore();
    confirm.wait();

    EXPECT_THAT(take_all(queue), IsEmpty());
}

TEST_F(NoReply, AFirstTryIsNotStoredAfterItsResendWasRefused) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    const TextQueue queue = bus.queue("a", {.max_bytes = 1000, .when_full = WhenFull::reject});
    queue.publish(std::string(2000, 'x'));
    proxy.inject(TcpProxy::Fault::delay_request, marker);
    EXPECT_THROW(queue.publish(marker), Refused);
    std::ignore = bus.queue("a", QueueOptions{});
    proxy.deliver_delayed();

    ASSERT_TRUE(eventually([&] { return proxy.dropped_replies() == 1; }));
    EXPECT_THAT(take_all(queue), Not(Contains(marker)));
}

}  // namespace
}  // namespace millrace::test::hazards
