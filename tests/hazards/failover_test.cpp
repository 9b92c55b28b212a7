// A standby that lacks the last commits takes over, so sequence numbers come to stand for other messages.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

class Failover : public PostgresTest {
protected:
    void copy_to_standby() {
        sql("BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE SCHEMA standby");
        for_each_table("CREATE TABLE standby.%1$I AS TABLE millrace.%1$I");
        sql("COMMIT");
    }

    /// Leaves the proxy's clients cut off.
    void promote_standby(TcpProxy& proxy) {
        proxy.cut();
        EXPECT_TRUE(eventually([this] {
            return number(R"(SELECT count(*) FROM pg_stat_activity
                             WHERE datname = current_database() AND application_name = 'millrace')") == 0;
        }));
        for_each_table("DELETE FROM millrace.%1$I; INSERT INTO millrace.%1$I TABLE standby.%1$I");
    }

private:
    void for_each_table(const std::string& statement) {
        sql(sql("SELECT string_agg(format('" + statement +
                "', relname), '; ') FROM pg_class WHERE relnamespace = 'millrace'::regnamespace AND relkind = 'r'"));
    }
};

TEST_F(Failover, AReaderAheadOfTheLaggingCopySkipsNoNewMessage) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    const TextQueue queue = bus.queue("jobs");
    Inbox inbox;
    const Consumer consumer = inbox.consume(queue);
    publish_each(queue, numbered("copied", 3));
    ASSERT_TRUE(eventually([&] { return is_empty(queue); }));
    copy_to_standby();
    publish_each(queue, numbered("lost", 10));
    ASSERT_TRUE(eventually([&] { return is_empty(queue); }));

    promote_standby(proxy);
    const Bus other = connect();
    publish_each(other.queue("jobs"), numbered("new", 20));
    proxy.restore();

    EXPECT_TRUE(eventually([&] { return is_empty(other.queue("jobs")); }));
    EXPECT_THAT(inbox.bodies(), IsSupersetOf(numbered("new", 20)));
    EXPECT_EQ(inbox.size(), 33);
}

TEST_F(Failover, AnAckFromBeforeItSettlesNoNewMessageOfTheSameNumber) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    const TextQueue queue = bus.queue("jobs");
    copy_to_standby();
    queue.publish("lost");
    auto stale = queue.pull(patience);
    ASSERT_TRUE(stale);

    promote_standby(proxy);
    const Bus other = connect();
    other.queue("jobs").publish("new");
    auto fresh = other.queue("jobs").pull(patience);
    ASSERT_TRUE(fresh);
    proxy.restore();
    try {
        stale->accept();
    } catch (const Unavailable&) {
        // Its lease is gone, and it may say so.
    }
    fresh->settle(Ack::release());

    EXPECT_THAT(take_all(queue), ElementsAre("new"));
}

TEST_F(Failover, AQueueThatTheCopyLacksIsMadeAnew) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    copy_to_standby();
    const TextQueue queue = bus.queue("jobs");
    Inbox inbox;
    const Consumer consumer = inbox.consume(queue);
    queue.publish("lost");
    ASSERT_TRUE(eventually([&] { return is_empty(queue); }));

    promote_standby(proxy);
    proxy.restore();
    queue.publish("new");

    EXPECT_TRUE(eventually([&] { return inbox.has("new"); }));
}

TEST_F(Failover, ASubscriberAheadOfTheLaggingCopySkipsNoNewEventEvenIfItHasReadNothing) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    const auto stream = bus.streams("p").stream("n", "k");
    Inbox durable;
    Inbox latecomer;
    const Subscription first =
        stream.subscribe("s", [&](const RawEvent& event) { durable.add(std::string{event.body()}); });
    stream.publish("copied");
    copy_to_standby();
    stream.publish_batch(numbered("lost", 10));
    ASSERT_TRUE(eventually([&] { return durable.size() == 11; }));
    const Bus late = connect_to(through(proxy, url()));
    const Subscription second = late.streams("p").stream("n", "k").subscribe(
        [&](const RawEvent& event) { latecomer.add(std::string{event.body()}); });
    ASSERT_TRUE(eventually([&] { return second.stats().idle > 0ms; }));

    promote_standby(proxy);
    connect().streams("p").stream("n", "k").publish_batch(numbered("new", 20));
    proxy.restore();

    ASSERT_TRUE(eventually([&] { return durable.has("new19") && latecomer.has("new19"); }));
    EXPECT_THAT(durable.bodies(), IsSupersetOf(numbered("new", 20)));
    EXPECT_EQ(latecomer.bodies(), numbered("new", 20));
}

}  // namespace
}  // namespace millrace::test::hazards
