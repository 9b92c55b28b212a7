// A full queue holds up only those who can afford to wait for it.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

using FullQueue = EachDatabaseTest;

constexpr QueueOptions small{.max_bytes = 4000};

TEST_P(FullQueue, AHandlerThatPublishesIntoItDoesNotWaitForItsOwnAck) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs", small);
    const std::string parent(small.max_bytes, 'p');
    const Bodies children = noise(8, 1500);
    queue.publish(parent);

    Inbox inbox;
    const Consumer consumer = queue.consume([&](const TextMessage& message) {
        message.payload() == parent ? publish_each(queue, children) : inbox.add(message.payload());
    });

    EXPECT_TRUE(eventually([&] { return is_empty(queue); }));
    EXPECT_TRUE(inbox.bodies() == children);
    EXPECT_EQ(consumer.stats().retried, 0);
}

TEST_P(FullQueue, RetriesAndDeadLettersSpill) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs", small);
    const TextQueue dead = bus.queue("jobs.dlq", small);
    dead.publish(std::string(small.max_bytes, 'd'));
    queue.publish(std::string(small.max_bytes, 'j'));

    const Consumer consumer =
        queue.consume([](const TextMessage&) { return Ack::retry(); }, {.retry = Retry::fixed(3, 0ms)});

    EXPECT_TRUE(eventually([&] { return consumer.stats().dead_lettered == 1; }));
    EXPECT_EQ(take_all(dead).size(), 2);
}

TEST_P(FullQueue, AFullDestinationDoesNotBlockTheRest) {
    const Bus bus = connect();
    const TextQueue full = bus.queue("full", small);
    const TextQueue free = bus.queue("free");
    full.publish(std::string(small.max_bytes, 'x'));
    full.publish("due", {.delay = 1ms});
    const Confirm blocked = full.publish_async("blocked");
    Gate gate;
    Inbox inbox;
    const Consumer stuck = full.consume(
        [&](const TextMessage& message) {
            gate.wait();
            inbox.add(message.payload());
        },
        {.concurrency = 2});
    ASSERT_TRUE(eventually([&] { return gate.reached(); }));

    free.publish("now");
    free.publish("later", {.delay = 1ms});
    EXPECT_THAT(take_all(free), ElementsAre("now", "later"));

    gate.open();
    blocked.wait();
    EXPECT_TRUE(eventually([&] { return inbox.has("due") && inbox.has("blocked"); }));
}

MILLRACE_ON_EACH_DATABASE(FullQueue);

}  // namespace
}  // namespace millrace::test::hazards
