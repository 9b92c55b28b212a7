// PostgreSQL's segments are emptied by TRUNCATE, which ignores snapshots and wipes whatever it waited for.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

/// The bus leaves segments alone for an hour, so that each test takes the recycler's steps itself.
class Truncate : public PostgresTest {
protected:
    static constexpr std::size_t burst = 200;

    /// Leaves the first segment large, and with nothing that is needed.
    Bus connect_after_burst() {
        Bus bus = connect_to(with_parameter(url(), "reuse_after=1h"));
        const TextQueue queue = bus.queue("jobs");
        queue.publish_batch(noise(burst, 10'000));
        EXPECT_EQ(take_all(queue).size(), burst);
        return bus;
    }

    /// Takes every step up to the start of the first segment's rest.
    [[nodiscard]] bool retire() {
        return eventually([this] {
            sql("SELECT millrace.tidy(0)");
            return sql("SELECT unused_since IS NOT NULL" + first_segment_) == "t";
        });
    }

    /// The last step alone, as if the check before it had found the segment unused.
    void recycle(const std::string& rest = "0") { sql("SELECT millrace.recycle(s, '" + rest + "')" + first_segment_); }

    [[nodiscard]] bool truncated() { return number("SELECT pg_relation_size('millrace.frames_0')") == 0; }

    const std::string first_segment_ = " FROM millrace.segments s WHERE kind = 'frames' AND number = 0";
};

TEST_F(Truncate, NeitherWaitsForNorWipesAnUncommittedAppend) {
    const Bus bus = connect_after_burst();
    const TextQueue late = bus.queue("late");
    sql(R"(CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
           CREATE TRIGGER stall AFTER INSERT ON millrace.frames_0 EXECUTE FUNCTION stall();
           SELECT pg_advisory_lock(1))");
    const Confirm confirm = late.publish_async("uncommitted");
    ASSERT_TRUE(someone_waits_for_us());

    ASSERT_TRUE(retire());
    recycle();
    EXPECT_FALSE(confirm.ready());
    sql("SELECT pg_advisory_unlock(1)");
    confirm.wait();
    recycle();

    EXPECT_FALSE(truncated());
    EXPECT_THAT(take_all(late), ElementsAre("uncommitted"));
}

TEST_F(Truncate, GivesUpBehindADumpAndTrafficFlows) {
    const Bus bus = connect_after_burst();
    const SqlSession dump{url()};
    dump.run("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK millrace.frames, millrace.deferred IN ACCESS SHARE MODE");

    ASSERT_TRUE(retire());
    recycle();
    EXPECT_FALSE(truncated());
    bus.queue("jobs").publish("during the dump");
    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("during the dump"));

    dump.run("COMMIT");
    EXPECT_TRUE(eventually([&] {
        recycle();
        return truncated();
    }));
}

TEST_F(Truncate, RestsSoThatADumpCanTakeItsLocks) {
    const Bus bus = connect_after_burst();
    const SqlSession dump{url()};
    const std::string frames = sql("SELECT count(*) FROM millrace.frames");
    dump.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");

    ASSERT_TRUE(retire());
    recycle("1 minute");
    EXPECT_EQ(dump.run("SELECT count(*) FROM millrace.frames"), frames);
    dump.run("COMMIT");

    sql("UPDATE millrace.segments SET unused_since = unused_since - interval '1 minute'");
    EXPECT_TRUE(eventually([&] {
        recycle("1 minute");
        return truncated();
    }));
}

TEST_F(Truncate, TheHeadSurvivesEmptySegments) {
    connect_after_burst().close();
    ASSERT_TRUE(retire());
    recycle();
    ASSERT_EQ(number("SELECT count(*) FROM millrace.frames WHERE log % 2 = 0"), 0);

    const Bus bus = connect();
    bus.queue("jobs").publish("next");

    EXPECT_EQ(number("SELECT next_sequence FROM millrace.frames WHERE log % 2 = 0"), burst + 1);
    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("next"));
}

TEST_F(Truncate, UnreadMessagesMoveOutOfAWornSegmentInOrder) {
    const Bus bus = connect_after_burst();
    const TextQueue unread = bus.queue("unread");
    publish_each(unread, numbered("old", 30));
    ASSERT_TRUE(retire());
    recycle();
    ASSERT_TRUE(truncated());
    unread.publish("old30");

    EXPECT_EQ(take_all(unread), numbered("old", 31));
}

}  // namespace
}  // namespace millrace::test::hazards
