// Workers that fall silent or die.

#include <algorithm>

#include "testing/conformance/worker.hpp"

namespace millrace::conformance {
namespace {

using Standing = Delivery::Standing;

void a_dead_workers_messages_are_redelivered(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(3));
    const Timestamp before = wall_time();
    {
        Worker doomed{rig, short_lease};
        const Worker::Haul haul = doomed.take();
        expect_equal(haul.deliveries.front().standing, Standing::fresh);
        doomed.turn({.done = {haul.ranges.front()}});
    }
    const Messages messages = take(rig.queue(), 2);
    expect_at_least(wall_time(), before + short_lease);
    expect_equal(bodies(messages), {"1", "2"});
    expect(messages.front().redelivered(), "a message says that its worker was lost");
    expect_equal(messages.front().attempt(), 1);
    expect_empty(rig.queue());
}

void an_idle_consumer_takes_over_unprompted(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("orphan");
    Worker silent{rig, 500ms};
    silent.take();
    Inbox inbox;
    const Consumer consumer = rig.queue().consume(inbox.handler());
    expect_equal(bodies(inbox.wait_for(1)), {"orphan"});
}

/// A frozen worker's message goes to another. Its first turn on waking may or may not carry its ack.
void expect_fenced(const Subject& subject, bool acks) {
    const Rig rig{subject};
    rig.queue().publish("body");
    Worker frozen{rig, short_lease};
    const ReceiptRange stale = frozen.take().ranges.front();
    Worker heir{rig};
    expect_equal(heir.take().bodies, {"body"});
    const Settlement ack{.done = {stale}};
    expect(frozen.turn(acks ? ack : Settlement{}).lost == std::vector{stale.receipt}, "the lost receipt is named");
    frozen.close(ack);
    expect_empty(rig.queue());
    heir.close();
    expect_holds(rig.queue(), {"body"});
}

void a_replaced_worker_is_told_and_cannot_settle(const Subject& subject) { expect_fenced(subject, false); }
void a_replaced_worker_is_told_that_its_ack_came_late(const Subject& subject) { expect_fenced(subject, true); }

void a_handler_may_outlast_its_lease(const Subject& subject) {
    constexpr Duration lease = 1s;
    const Rig rig{subject};
    rig.queue().publish("long");
    Gate gate;
    Consumer consumer = rig.queue().consume([&](const Text&) { gate.pass(); }, {.lease = lease});
    gate.wait_for_arrivals(1);
    const bool stolen = rig.queue().pull(lease + (lease / 2)).has_value();
    gate.open();
    expect(!stolen, "a running handler's lease is renewed");
    expect_equal(finish(consumer).accepted, 1);
    expect_empty(rig.queue());
}

/// Runs a worker that accepts into `accepted` until it meets the culprit. It dies of that, unless the culprit is unfit.
Standing work_until(const Rig& rig, const std::string& culprit, Texts& accepted) {
    Worker worker{rig, short_lease};
    while (true) {
        const Worker::Haul haul = worker.take();
        if (std::ranges::find(haul.bodies, culprit) == haul.bodies.end()) {
            worker.turn({.done = haul.ranges});
            accepted.insert(accepted.end(), haul.bodies.begin(), haul.bodies.end());
            continue;
        }
        const Standing standing = haul.deliveries.front().standing;
        if (standing == Standing::isolated) {
            expect_equal(haul.bodies, {culprit});
            expect_equal(worker.look().bodies, {});
        } else if (standing == Standing::unfit) {
            worker.close();
        }
        return standing;
    }
}

void only_the_message_that_kills_its_workers_is_parked(const Subject& subject) {
    const Rig rig{subject};
    Texts innocent = numbered(12);
    rig.queue().publish_batch(innocent);
    const std::string culprit = innocent[5];
    std::erase(innocent, culprit);
    Texts accepted;
    for (int deaths = 0; work_until(rig, culprit, accepted) != Standing::unfit; ++deaths) {
        expect(deaths < 10, "a few deaths convict the culprit");
    }

    Inbox inbox;
    Consumer consumer = rig.queue().consume(inbox.handler());
    const RawMessage parked = take_one(rig.queue("jobs.parked"));
    expect_equal(parked.body(), culprit);
    expect_equal(parked.source(), "jobs");
    const Texts rest = bodies(inbox.wait_for(innocent.size() - accepted.size()));
    expect_equal(finish(consumer).parked, 1);
    accepted.insert(accepted.end(), rest.begin(), rest.end());
    expect_equal(sorted(accepted), sorted(innocent));
    eventually("there is a notice", [&] { return rig.noticed(Notice::Kind::poison); });
}

void a_consumer_runs_suspects_alone(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(6));
    for (bool suspected = false; !suspected;) {
        Worker doomed{rig, short_lease};
        suspected = doomed.take().deliveries.front().standing == Standing::isolated;
        if (suspected) {
            doomed.close();
        }
    }
    Inbox inbox;
    std::atomic<std::uint64_t> in_flight = 0;
    const TextQueue queue = rig.queue();
    Consumer consumer = queue.consume(
        [&](const Text& message) {
            in_flight += queue.stats().in_flight;
            inbox.add(message);
        },
        {.concurrency = 4});
    expect_equal(bodies(inbox.wait_for(6)), numbered(6));
    expect_equal(in_flight.load(), 6);
    expect_equal(finish(consumer).accepted, 6);
}

}  // namespace

std::vector<Case> lease_cases() {
    using enum Feature;
    constexpr std::string_view topic = "leases";
    return {
        MILLRACE_CASE(a_dead_workers_messages_are_redelivered),
        MILLRACE_CASE(an_idle_consumer_takes_over_unprompted),
        MILLRACE_CASE(a_replaced_worker_is_told_and_cannot_settle, renewal),
        MILLRACE_CASE(a_replaced_worker_is_told_that_its_ack_came_late, renewal),
        MILLRACE_CASE(a_handler_may_outlast_its_lease, renewal),
        MILLRACE_CASE(only_the_message_that_kills_its_workers_is_parked, isolation),
        MILLRACE_CASE(a_consumer_runs_suspects_alone, isolation, inspection),
    };
}

}  // namespace millrace::conformance
