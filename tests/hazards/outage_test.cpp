// The server dies, or the network does.

#include <set>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

using ServerCrash = OwnServerTest;

TEST_F(ServerCrash, PublishersAndConsumersReconnectAndNothingConfirmedIsLost) {
    const Bus publishing = connect_to(url(), {.confirm_timeout = 90s});
    const Bus consuming = connect_to(url());
    const TextQueue queue = publishing.queue("jobs");
    Inbox inbox;
    const Consumer consumer = inbox.consume(consuming.queue("jobs"), {.concurrency = 2, .lease = 2s});
    const TextQueue unread = publishing.queue("unread");
    std::atomic<std::size_t> confirmed{0};
    std::jthread publisher{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++confirmed) {
            ASSERT_NO_THROW(queue.publish(std::to_string(confirmed)));
            ASSERT_NO_THROW(unread.publish(std::to_string(confirmed)));
        }
    }};
    const auto flows = [&] { return eventually([&, before = inbox.size()] { return inbox.size() > before + 50; }); };

    for (int crash = 0; crash < 2; ++crash) {
        ASSERT_TRUE(flows());
        server().kill();
        EXPECT_TRUE(eventually([&] { return !consumer.stats().failure.empty(); }));
        server().start();
    }
    ASSERT_TRUE(flows());
    publisher.request_stop();
    publisher.join();

    EXPECT_TRUE(eventually([&] { return is_empty(queue); }));
    const Bodies sent = numbered("", confirmed);
    const Bodies received = inbox.bodies();
    EXPECT_EQ(std::set(received.begin(), received.end()), std::set(sent.begin(), sent.end()));
    EXPECT_EQ(take_all(unread), sent);
    EXPECT_TRUE(noticed(Notice::Kind::disconnected));
    EXPECT_TRUE(noticed(Notice::Kind::reconnected));
}

using Outage = PostgresTest;

TEST_F(Outage, IsAnErrorAndNeverAnEmptyRead) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()), {.confirm_timeout = 1s});
    const TextQueue queue = bus.queue("jobs");
    ASSERT_FALSE(queue.pull());
    const Consumer consumer = bus.queue("other").consume([](const TextMessage&) {});
    ASSERT_TRUE(eventually([&] { return consumer.stats().idle > 0ms; }));

    proxy.cut();
    EXPECT_THROW(std::ignore = queue.pull(), Unavailable);
    EXPECT_THROW(std::ignore = queue.pull(200ms), Unavailable);
    EXPECT_THROW(std::ignore = queue.peek(), Unavailable);
    EXPECT_THROW(std::ignore = queue.stats(), Unavailable);
    EXPECT_THROW(std::ignore = bus.stats(), Unavailable);
    EXPECT_THROW(queue.publish("refused"), Refused);
    EXPECT_THROW(std::ignore = connect_to(through(proxy, url())), Unavailable);
    EXPECT_TRUE(eventually([&] { return !consumer.stats().failure.empty(); }));
    EXPECT_EQ(consumer.stats().idle, 0ms);

    proxy.restore();
    EXPECT_TRUE(eventually([&] { return consumer.stats().failure.empty(); }));
    EXPECT_FALSE(queue.pull());
}

TEST_F(Outage, AConsumerThatHoldsNothingStopsWithoutTheServer) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    Consumer consumer = bus.queue("jobs").consume([](const TextMessage&) {});
    ASSERT_TRUE(eventually([&] { return consumer.stats().idle > 0ms; }));
    proxy.cut();
    ASSERT_TRUE(eventually([&] { return !consumer.stats().failure.empty(); }));

    consumer.stop();
    EXPECT_TRUE(consumer.wait_for(10s));
    proxy.restore();
}

TEST_F(Outage, AHalfOpenListenerLosesNoMessageAndIsReplaced) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, url()));
    Inbox inbox;
    const Consumer consumer = inbox.consume(bus.queue("jobs"));
    const auto listens = [&] { return proxy.connections_that_sent("LISTEN") == 1; };
    ASSERT_TRUE(eventually([&] { return listens() && consumer.stats().idle > 100ms; }));

    proxy.silence("LISTEN");
    const Bus other = connect();
    other.queue("jobs").publish("unannounced");

    EXPECT_TRUE(eventually([&] { return inbox.has("unannounced"); }));
    EXPECT_FALSE(listens()) << "polling should have found it first";
    EXPECT_TRUE(eventually(listens));
}

}  // namespace
}  // namespace millrace::test::hazards
