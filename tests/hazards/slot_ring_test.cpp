// SQLite's ring of slots, as it wraps, doubles and shrinks around frames that are still needed.

#include <random>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

class SlotRing : public SqliteTest {
protected:
    /// Of the newest generation.
    [[nodiscard]] std::int64_t capacity() {
        return number("SELECT capacity FROM millrace_rings WHERE log % 2 = 0 ORDER BY first_frame DESC LIMIT 1");
    }
};

TEST_F(SlotRing, WrapsWithoutGrowingWhileReadersKeepUp) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    for (const std::string& lap : numbered("lap", 8)) {
        publish_each(queue, numbered(lap, 11));
        ASSERT_EQ(take_all(queue), numbered(lap, 11));
    }
    EXPECT_EQ(capacity(), 16);
}

TEST_F(SlotRing, DoublingAWrappedRingKeepsItsLiveFrames) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    publish_each(queue, numbered("passed", 11));
    take_all(queue);

    publish_each(queue, numbered("live", 200));

    EXPECT_GE(capacity(), 128);
    EXPECT_EQ(take_all(queue), numbered("live", 200));
}

TEST_F(SlotRing, OrderHoldsThroughGrowingAndShrinkingAtRandom) {
    std::minstd_rand random{7};
    const Bodies bodies = numbered("", 4000);
    auto next = bodies.begin();
    Bodies received;
    for (int round = 0; round < 16; ++round) {
        const Bus bus = connect_to(with_parameter(url(), "durability=relaxed"));  // Closing it shrinks a roomy ring.
        const TextQueue queue = bus.queue("jobs");
        for (auto frames = round % 4 == 0 ? 150 : 1 + random() % 20; frames > 0; --frames) {
            const auto first = std::exchange(next, next + static_cast<int>(1 + random() % 4));
            queue.publish_batch(Bodies{first, next});
        }
        const std::size_t ready = queue.stats().ready;
        const Bodies taken = take(queue, ready - random() % std::min<std::size_t>(ready, 6));
        received.insert(received.end(), taken.begin(), taken.end());
    }
    const Bus bus = connect();
    const Bodies rest = take_all(bus.queue("jobs"));
    received.insert(received.end(), rest.begin(), rest.end());

    EXPECT_EQ(received, (Bodies{bodies.begin(), next}));
    EXPECT_LE(capacity(), 64);
}

TEST_F(SlotRing, ASlotThatHoldsAnotherFrameIsAGapAndIsNotDelivered) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    publish_each(queue, {"before", "misplaced", "after"});
    sql("UPDATE millrace_slots SET frame = frame + 16 WHERE next_sequence = 2");

    EXPECT_THAT(take_all(queue), ElementsAre("before", "after"));
    EXPECT_TRUE(eventually([&] { return noticed(Notice::Kind::gap); }));
}

}  // namespace
}  // namespace millrace::test::hazards
