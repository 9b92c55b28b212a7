// What a worker that stopped or died leaves for the next one.

#include <millrace/adapter/driver.hpp>

#include "hazards/fixture.hpp"
#include "runtime/thread_scheduler.hpp"

namespace millrace::test::hazards {
namespace {

class Leftovers : public EachDatabaseTest {
protected:
    /// Leases `count` messages, accepts them if asked to, and is never heard of again.
    void die_after_taking(const std::string& queue, std::uint32_t count, bool accept) const {
        const auto scheduler = detail::make_thread_scheduler(1);
        Url parsed{url()};
        const Driver driver = on_postgres() ? postgres_driver() : sqlite_driver();
        const BackEnd back_end = driver.open(parsed, {scheduler, [](const Notice&) {}});
        const auto receiver = back_end.transport->receive(queue, {100ms, [] {}});
        const Credit credit{.messages = count, .bytes = SIZE_MAX, .idle = count, .look = true};
        Turn turn;
        EXPECT_TRUE(eventually(
            [&] { return !(turn = receiver->turn({}, credit, scheduler->now() + patience)).deliveries.empty(); }));
        if (accept && !turn.deliveries.empty()) {
            const Delivery& delivery = turn.deliveries.front();
            std::ignore =
                receiver->turn({.done = {{delivery.receipt, delivery.first, count}}}, {}, scheduler->now() + patience);
        }
        back_end.transport->close();
        scheduler->shut_down();
    }

    void make_suspects(const TextQueue& queue) const {
        queue.publish_batch(numbered("suspect", 3));
        die_after_taking(queue.name(), 3, false);
        die_after_taking(queue.name(), 3, false);
    }
};

TEST_P(Leftovers, AFrameThatIsDamagedAfterItsFirstMessageWasSettledIsParked) {
    const Bus bus = connect();
    do {  // Nearly always, the first try puts them in one frame.
        bus.delete_queue("jobs");
        bus.queue("jobs").publish_batch(numbered("job", 3));
    } while (bus.queue("jobs").peek().front().ref().frame->count() != 3);
    die_after_taking("jobs", 1, true);
    sql(std::string{"UPDATE "} + (on_postgres() ? "millrace.frames_0" : "millrace_slots") +
        " SET data = substr(data, 2) WHERE count > 1");

    const Bodies delivered = take_all(bus.queue("jobs"));

    ASSERT_TRUE(eventually([&] { return noticed(Notice::Kind::corrupt_frame); }));
    EXPECT_THAT(delivered, IsEmpty());
    EXPECT_EQ(bus.queue("jobs.parked").peek().size(), 1);
}

TEST_P(Leftovers, ADelayedMessageGetsTheRoomThatADeadWorkerMade) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs", {.max_bytes = 65'536});
    publish_each(queue, noise(6, 10'000));
    const std::string delayed(10'000, 'd');
    queue.publish(delayed, {.delay = 1ms});
    die_after_taking("jobs", 6, true);

    EXPECT_THAT(take(queue, 1), ElementsAre(delayed));
}

TEST_P(Leftovers, AnIdlePullerDoesNotKeepOtherQueuesFromTheirSuspects) {
    const Bus bus = connect();
    make_suspects(bus.queue("pulled"));
    make_suspects(bus.queue("consumed"));
    auto pulled = bus.queue("pulled").pull(patience);
    ASSERT_TRUE(pulled);
    pulled->accept();

    EXPECT_EQ(take(bus.queue("consumed"), 3), numbered("suspect", 3));
}

TEST_P(Leftovers, APullBesideASuspectIsAnErrorAndNotAnEmptyQueue) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    make_suspects(queue);
    const auto first = queue.pull(patience);
    ASSERT_TRUE(first);

    EXPECT_THAT([&] { std::ignore = queue.pull(); }, ThrowsMessage<Unavailable>(HasSubstr("alone")));
}

MILLRACE_ON_EACH_DATABASE(Leftovers);

}  // namespace
}  // namespace millrace::test::hazards
