// Disk is given back after a burst, whatever small things must stay.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

class Disk : public EachDatabaseTest {
protected:
    static constexpr std::size_t burst = 240;

    /// Publishes 24 MB.
    void publish_burst(const TextQueue& queue, const PublishOptions& options = {}) {
        publish_each(queue, Bodies(burst, noise(1, 100'000).front()), options);
        ASSERT_GT(used(), 16 * megabyte);
    }

    /// Without the write-ahead log, whose size has a fixed limit.
    [[nodiscard]] std::int64_t used() {
        return on_postgres() ? number(R"(SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                                         WHERE relnamespace = 'millrace'::regnamespace AND relkind = 'r')")
                             : static_cast<std::int64_t>(std::filesystem::file_size(file()));
    }

    void expect_given_back() {
        EXPECT_TRUE(eventually([this] { return used() < 4 * megabyte; })) << used() << " bytes are still in use";
    }
};

TEST_P(Disk, IsGivenBackAroundADeadLetterAndFarTimers) {
    const Bus bus = connect_recycling();
    const TextQueue queue = bus.queue("jobs");
    queue.publish("hopeless");
    queue.pull(patience).value().settle(Ack::dead_letter("no use"));
    publish_each(queue, numbered("far", 3), {.delay = 24h});
    publish_burst(queue);
    ASSERT_EQ(take(queue, burst).size(), burst);

    expect_given_back();
    EXPECT_THAT(take_all(bus.queue("jobs.dlq")), ElementsAre("hopeless"));
    EXPECT_EQ(queue.stats().scheduled, 3);
    sql(on_postgres() ? "UPDATE millrace.deferred SET due = due - interval '1 day'"
                      : "UPDATE millrace_deferred SET due = due - 86400000");
    EXPECT_EQ(take_all(queue), numbered("far", 3));
}

TEST_P(Disk, IsGivenBackAfterABurstOfDelayedMessages) {
    const Bus bus = connect_recycling();
    const TextQueue queue = bus.queue("jobs");
    queue.publish("far", {.delay = 24h});
    publish_burst(queue, {.delay = 1ms});
    ASSERT_EQ(take(queue, burst).size(), burst);

    expect_given_back();
    EXPECT_EQ(queue.stats().scheduled, 1);
}

TEST_P(Disk, IsGivenBackWhileASlowJobPinsItsFrame) {
    const Bus bus = connect_recycling();
    const TextQueue queue = bus.queue("jobs");
    queue.publish("slow");
    auto slow = queue.pull(patience, {.lease = 4s});
    ASSERT_TRUE(slow);
    publish_burst(queue);
    ASSERT_EQ(take(queue, burst).size(), burst);

    expect_given_back();
    slow->settle(Ack::release());
    const Bus other = connect();
    EXPECT_THAT(take_all(other.queue("jobs")), ElementsAre("slow"));
}

TEST_P(Disk, IsGivenBackWhenAQueueIsDeleted) {
    const Bus bus = connect_recycling();
    publish_burst(bus.queue("jobs"));
    ASSERT_TRUE(bus.delete_queue("jobs"));

    expect_given_back();
}

MILLRACE_ON_EACH_DATABASE(Disk);

}  // namespace
}  // namespace millrace::test::hazards
