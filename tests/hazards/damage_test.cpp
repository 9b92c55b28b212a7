// Rows that are lost or changed behind Millrace's back.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

class Damage : public EachDatabaseTest {
protected:
    /// Three frames: "before", then messages 1 to 3, then "after".
    void fill(const TextQueue& queue) {
        queue.publish("before");
        queue.publish_batch(numbered("hit", 3));
        queue.publish("after");
        ASSERT_EQ(number("SELECT count FROM " + frames() + " WHERE next_sequence = 4"), 3);
    }

    [[nodiscard]] std::string frames() const { return on_postgres() ? "millrace.frames_0" : "millrace_slots"; }

    void expect_one_notice(Notice::Kind kind, std::uint64_t first, std::uint64_t count) {
        ASSERT_TRUE(eventually([&] { return noticed(kind); }));
        const std::vector<Notice> found = notices(kind);
        EXPECT_EQ(found.size(), 1);
        EXPECT_EQ(found.front().queue, "jobs");
        EXPECT_EQ(found.front().first, first);
        EXPECT_EQ(found.front().count, count);
    }
};

TEST_P(Damage, ARealGapIsReportedWithItsRange) {
    const Bus bus = connect();
    fill(bus.queue("jobs"));
    sql("DELETE FROM " + frames() + " WHERE next_sequence = 4");

    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("before", "after"));
    expect_one_notice(Notice::Kind::gap, 1, 3);
}

TEST_P(Damage, AGapAtTheFloorIsReportedWithItsRange) {
    const Bus bus = connect();
    fill(bus.queue("jobs"));
    sql("DELETE FROM " + frames() + " WHERE next_sequence <= 4");

    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("after"));
    expect_one_notice(Notice::Kind::gap, 0, 4);
}

TEST_P(Damage, ACorruptFrameIsReportedAndParkedAndTheRestFlows) {
    const Bus bus = connect();
    fill(bus.queue("jobs"));
    const std::string last_byte_changed = on_postgres() ? "set_byte(data, length(data) - 1, 33)"
                                                        : "CAST(substr(data, 1, length(data) - 1) || '!' AS BLOB)";
    sql("UPDATE " + frames() + " SET data = " + last_byte_changed + " WHERE next_sequence = 4");
    const std::int64_t size = number("SELECT length(data) FROM " + frames() + " WHERE next_sequence = 4");

    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("before", "after"));
    expect_one_notice(Notice::Kind::corrupt_frame, 1, 3);
    const std::vector<RawMessage> parked = bus.queue("jobs.parked").peek();
    ASSERT_EQ(parked.size(), 1);
    EXPECT_EQ(parked.front().body().size(), size);
    EXPECT_THAT(std::string{parked.front().reason()}, HasSubstr("1 to 3"));
}

TEST_P(Damage, AStreamsCorruptFrameIsParkedItsGapIsReportedAndTheRestFlows) {
    const Bus bus = connect();
    const auto stream = bus.streams("jobs").stream("n", "k");
    stream.publish("before");
    const std::string hit = "hit";
    stream.publish(EventBatch{}.add(hit).add(hit).add(hit));
    stream.publish(EventBatch{}.add(hit).add(hit));
    stream.publish("after");
    sql("DELETE FROM " + frames() + " WHERE next_sequence = 6");
    sql("UPDATE " + frames() + " SET data = substr(data, 2) WHERE next_sequence = 4");

    Inbox inbox;
    const auto handler = [&](const RawEvent& event) { inbox.add(std::string{event.body()}); };
    EXPECT_TRUE(stream.subscribe("s", handler, {.from = Start::first(), .limit = 2}).wait_for(patience));
    EXPECT_THAT(inbox.bodies(), ElementsAre("before", "after"));
    expect_one_notice(Notice::Kind::corrupt_frame, 1, 3);
    expect_one_notice(Notice::Kind::gap, 4, 2);
    EXPECT_EQ(bus.queue("jobs.parked").peek().size(), 1);
}

MILLRACE_ON_EACH_DATABASE(Damage);

}  // namespace
}  // namespace millrace::test::hazards
