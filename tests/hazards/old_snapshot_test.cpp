// Behind an old snapshot PostgreSQL keeps every dead row, so the hot path must leave none.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

class OldSnapshot : public PostgresTest {
protected:
    [[nodiscard]] SqlSession hold_snapshot() const {
        SqlSession session{url()};
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        return session;
    }
};

TEST_F(OldSnapshot, NoRowIsUpdatedOrDeletedForEachCommit) {
    constexpr std::uint64_t messages = 200;
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    sql(R"(CREATE SEQUENCE dead_rows;
           CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS
               $$ BEGIN PERFORM nextval('dead_rows'); RETURN NULL; END $$)");
    sql(sql(R"(SELECT string_agg(format('CREATE TRIGGER tally AFTER UPDATE OR DELETE ON %s
                                         FOR EACH ROW EXECUTE FUNCTION tally()', oid::regclass), '; ')
               FROM pg_class WHERE relnamespace = 'millrace'::regnamespace AND relkind = 'r')"));
    const SqlSession snapshot = hold_snapshot();

    const Consumer consumer = queue.consume([](const TextMessage&) {});
    for (std::uint64_t sent = 1; sent <= messages; ++sent) {
        queue.publish("x");
        ASSERT_TRUE(eventually([&] { return consumer.stats().accepted == sent; }));
    }

    // Two rows change for each second's checkpoint.
    EXPECT_LT(number("SELECT last_value FROM dead_rows"), messages / 2);
}

TEST_F(OldSnapshot, TheLeaseAndDeferredTablesAreRotated) {
    const Bus bus = connect_recycling();
    const TextQueue queue = bus.queue("jobs");
    const SqlSession snapshot = hold_snapshot();
    queue.publish("far", {.delay = 24h});
    publish_each(queue, noise(150, 10'000), {.delay = 1ms});
    ASSERT_EQ(take(queue, 150).size(), 150);

    EXPECT_TRUE(eventually([&] { return number("SELECT pg_relation_size('millrace.deferred_0')") == 0; }));
    EXPECT_TRUE(eventually([&] { return number("SELECT pg_relation_size('millrace.frames_0')") == 0; }));
    EXPECT_LE(number("SELECT count(*) FROM millrace.frames WHERE log % 2 = 1"), 2) << "leases are the odd logs";
    EXPECT_EQ(queue.stats().scheduled, 1);
}

}  // namespace
}  // namespace millrace::test::hazards
