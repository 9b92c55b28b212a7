// Who may hold a queue's lock on PostgreSQL, for how long, and in what order.

#include <future>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

constexpr auto marker = "Qz7#Xw9";

using Locks = PostgresTest;

TEST_F(Locks, AClientFrozenInAnAppendHoldsNone) {
    TcpProxy proxy{port_of(url())};
    const Bus frozen = connect_to(through(proxy, url()));
    const TextQueue queue = frozen.queue("jobs");
    queue.publish("first");
    proxy.inject(TcpProxy::Fault::freeze, marker);
    const Confirm confirm = queue.publish_async(marker);

    ASSERT_TRUE(eventually([&] { return number("SELECT count(*) FROM millrace.frames") == 2; }));
    EXPECT_NO_THROW(sql("SELECT 1 FROM millrace.logs FOR UPDATE NOWAIT"));
    EXPECT_FALSE(confirm.ready());

    proxy.cut();
    proxy.restore();
    confirm.wait();
    EXPECT_THAT(take_all(queue), ElementsAre("first", marker));
}

TEST_F(Locks, AClientFrozenInTheRelayHoldsNone) {
    TcpProxy proxy{port_of(url())};
    const Bus frozen = connect_to(through(proxy, url()));
    const TextQueue queue = frozen.queue("jobs");
    queue.publish("due", {.delay = 1ms});
    sql("BEGIN; SELECT 1 FROM millrace.logs WHERE name = 'jobs' FOR UPDATE");
    Inbox inbox;
    const Consumer consumer = inbox.consume(queue);
    ASSERT_TRUE(someone_waits_for_us());
    proxy.silence("millrace.relay");
    sql("COMMIT");

    EXPECT_TRUE(eventually([&] { return number("SELECT count(*) FROM millrace.deferred") == 0; }));
    EXPECT_NO_THROW(sql("SELECT 1 FROM millrace.logs WHERE name = 'jobs' FOR UPDATE NOWAIT"));

    proxy.cut();
    proxy.restore();
    EXPECT_TRUE(eventually([&] { return inbox.has("due"); }));
}

TEST_F(Locks, AFanOutTakesThemInSortedOrder) {
    const Bus bus = connect();
    const auto all = bus.exchange("all", ExchangeKind::fanout);
    for (const std::string& name : numbered("queue", 12)) {
        all.bind(name);
    }
    const std::string count = "SELECT count(*) FROM (SELECT FROM millrace.logs WHERE name IS NOT NULL ";
    const std::string middle = sql("SELECT id FROM millrace.logs WHERE name IS NOT NULL ORDER BY id OFFSET 6 LIMIT 1");
    sql("BEGIN; SELECT 1 FROM millrace.logs WHERE id = " + middle + " FOR UPDATE");
    const Confirm confirm = all.publish_async("to all");
    ASSERT_TRUE(someone_waits_for_us());

    EXPECT_EQ(number(count + "AND id < " + middle + " FOR UPDATE SKIP LOCKED) free"), 0);
    EXPECT_EQ(number(count + "AND id > " + middle + " FOR UPDATE SKIP LOCKED) free"), 5);
    sql("COMMIT");
    confirm.wait();
}

TEST_F(Locks, OppositeOrdersOfPublishingDoNotDeadlock) {
    constexpr int rounds = 100;
    const auto publish = [this](const Bodies& names) {
        const Bus bus = connect();
        for (int round = 0; round < rounds; ++round) {
            for (const std::string& name : names) {
                bus.queue(name).publish_async("x").detach();
            }
            bus.flush();
        }
    };
    const Bodies names = numbered("queue", 4);
    auto forwards = std::async(std::launch::async, publish, names);
    publish({names.rbegin(), names.rend()});
    forwards.get();

    EXPECT_FALSE(noticed(Notice::Kind::disconnected)) << "a deadlock is retried like an outage";
    for (const QueueStats& stats : connect().stats()) {
        EXPECT_EQ(stats.ready, 2 * rounds);
    }
}

TEST_F(Locks, TwoRelaysMoveEachMessageOnceAndInOrder) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    publish_each(queue, numbered("due", 20), {.delay = 1ms});
    ASSERT_TRUE(eventually([&] { return queue.stats().scheduled == 0; }));

    sql("BEGIN; SELECT millrace.relay(id) FROM millrace.logs WHERE name = 'jobs'");
    auto second = std::async(std::launch::async, [&] { return take_all(queue); });
    EXPECT_TRUE(someone_waits_for_us());
    sql("COMMIT");

    EXPECT_EQ(second.get(), numbered("due", 20));
}

}  // namespace
}  // namespace millrace::test::hazards
