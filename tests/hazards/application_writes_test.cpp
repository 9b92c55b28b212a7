// Millrace shares its database with the application's own transactions.

#include <future>
#include <thread>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

constexpr Duration short_lease = 1s;

/// Has a handler keep a write transaction open for several leases, while a rival waits for its message.
class LongTransaction : public EachDatabaseTest {};

TEST_P(LongTransaction, InAHandlerDoesNotGetItsWorkerReaped) {
    const Bus bus = connect();
    const Bus rival_bus = connect();
    const TextQueue queue = bus.queue("jobs");
    sql("CREATE TABLE orders (id integer)");
    queue.publish("slow");
    Gate gate;
    const Consumer worker = queue.consume(
        [&](const TextMessage&) {
            gate.wait();
            const SqlSession application{url()};
            application.run("BEGIN; INSERT INTO orders VALUES (1)");
            std::this_thread::sleep_for(2 * short_lease);
            application.run("COMMIT");
            std::this_thread::sleep_for(short_lease / 2);  // The rival's chance.
        },
        {.lease = short_lease});
    ASSERT_TRUE(eventually([&] { return gate.reached(); }));
    Inbox stolen;
    const Consumer rival = stolen.consume(rival_bus.queue("jobs"), {.lease = short_lease});
    gate.open();

    EXPECT_TRUE(eventually([&] { return is_empty(queue); }));
    EXPECT_THAT(stolen.bodies(), IsEmpty());
    EXPECT_FALSE(noticed(Notice::Kind::lease_lost));
    EXPECT_EQ(number("SELECT count(*) FROM orders"), 1);
}

MILLRACE_ON_EACH_DATABASE(LongTransaction);

using SqliteWriteLock = SqliteTest;

TEST_F(SqliteWriteLock, APublishInsideTheCallersOwnTransactionFailsAtOnceWithTheCause) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    sql("BEGIN IMMEDIATE");

    EXPECT_THAT([&] { queue.publish("inside"); }, ThrowsMessage<UsageError>(HasSubstr("write transaction")));
    EXPECT_THROW(queue.publish_batch(Bodies{"inside"}), UsageError);
    EXPECT_THROW(std::ignore = bus.queue("new"), UsageError);
    sql("COMMIT");

    queue.publish("outside");
    EXPECT_THAT(take_all(queue), ElementsAre("outside"));
}

TEST_F(SqliteWriteLock, WaitingForAConfirmInsideTheCallersOwnTransactionFailsAtOnce) {
    const Bus bus = connect_to(url(), {.confirm_timeout = 5s});
    const TextQueue queue = bus.queue("jobs");
    sql("BEGIN IMMEDIATE");

    EXPECT_THROW(queue.publish_async("inside").wait(), UsageError);
    sql("COMMIT");
}

TEST_F(SqliteWriteLock, AnotherThreadsTransactionIsWaitedFor) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    sql("BEGIN IMMEDIATE");

    auto publish = std::async(std::launch::async, [&] { queue.publish("patient"); });
    EXPECT_EQ(publish.wait_for(300ms), std::future_status::timeout);
    sql("COMMIT");

    publish.get();
    EXPECT_THAT(take_all(queue), ElementsAre("patient"));
}

TEST_F(SqliteWriteLock, ABusyPublisherDoesNotStarveTheApplication) {
    sql("CREATE TABLE orders (id integer)");
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs", {.max_bytes = 4 << 20, .when_full = WhenFull::drop_oldest});
    const std::string body = noise(1, 20'000).front();
    std::atomic<int> published{0};
    const std::jthread publisher{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++published) {
            queue.publish_async(body).detach();
        }
    }};

    sql("PRAGMA busy_timeout = 2000");
    for (int order = 0; order < 15; ++order) {
        ASSERT_TRUE(eventually([&, before = published.load()] { return published > before + 100; }));
        ASSERT_NO_THROW(sql("INSERT INTO orders VALUES (1)"));
    }
}

}  // namespace
}  // namespace millrace::test::hazards
