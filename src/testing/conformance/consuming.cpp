// Running handlers, and ending them.

#include <atomic>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

void one_handler_gets_messages_in_order(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    Inbox inbox;
    Consumer consumer = queue.consume(inbox.handler());
    queue.publish_batch(numbered(5000));
    inbox.wait_for(5000);
    const ConsumerStats stats = finish(consumer);
    expect_equal(bodies(inbox.messages()), numbered(5000));
    expect_equal(stats.accepted, 5000);
    expect_equal(stats.held, 0);
    expect_empty(queue);
}

void batches_are_bounded_and_never_wait_to_fill(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(numbered(205));
    Inbox inbox;
    std::atomic<std::size_t> largest = 0;
    Consumer consumer = queue.consume_batch(
        [&](std::span<const Text> batch) {
            largest = std::max(largest.load(), batch.size());
            for (const Text& message : batch) {
                inbox.add(message);
            }
        },
        {.batch_size = 10});
    expect_equal(bodies(inbox.wait_for(205)), numbered(205));
    expect_equal(finish(consumer).accepted, 205);
    expect_equal(largest.load(), 10);
}

void concurrency_is_reached_and_not_exceeded(const Subject& subject) {
    const Rig rig{subject, {.handler_threads = 2}};
    const TextQueue queue = rig.queue();
    queue.publish_batch(numbered(200));
    Gate gate;
    Inbox inbox;
    std::atomic<int> running = 0;
    std::atomic<bool> exceeded = false;
    Consumer consumer = queue.consume(
        [&](const Text& message) {
            if (++running > 5) {
                exceeded = true;
            }
            gate.pass();
            inbox.add(message);
            --running;
        },
        {.concurrency = 5});
    gate.wait_for_arrivals(5);
    gate.open();
    expect_equal(sorted(bodies(inbox.wait_for(200))), sorted(numbered(200)));
    expect(!exceeded, "no more than five handlers run at once");
}

void a_limit_ends_the_consumer(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(numbered(5));
    Inbox inbox;
    Consumer consumer = queue.consume(inbox.handler(), {.concurrency = 4, .limit = 3});
    expect(consumer.wait_for(patience), "the consumer ends by itself");
    expect_equal(sorted(bodies(inbox.messages())), numbered(3));
    expect_holds(queue, {"3", "4"});
}

void a_timeout_fails_the_attempt_whatever_it_returns(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("slow");
    std::atomic<bool> signalled = false;
    Consumer consumer = queue.consume(
        [&](const Text&, const std::stop_token& stop) {
            signalled = wait_for_stop(stop);
            return Ack::accept();
        },
        {.retry = Retry::none(), .timeout = 30ms});
    expect_contains(take_one(rig.queue("jobs.dlq")).reason(), "30 ms");
    const ConsumerStats stats = finish(consumer);
    // A drain does not wait for an attempt that has already failed.
    eventually("the stop_token is signalled", [&] { return signalled.load(); });
    expect_equal(stats.accepted, 0);
    expect_equal(stats.dead_lettered, 1);
}

void a_drain_finishes_what_has_started(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(Texts{"fast", "running", "unstarted"});
    Gate gate;
    Consumer consumer = queue.consume([&](const Text& message, const std::stop_token&) {
        if (message.payload() != "fast") {
            gate.pass();
        }
    });
    gate.wait_for_arrivals(1);
    consumer.stop();
    expect(!consumer.wait_for(0ms), "the consumer runs while its handler does");
    gate.open();
    expect_equal(finish(consumer).accepted, 2);
    const RawMessage rest = take_one(queue);
    expect_equal(rest.body(), "unstarted");
    expect_equal(rest.attempt(), 1);
    expect(!rest.redelivered(), "what was given back is not marked");
}

void a_drain_gives_up_at_its_deadline(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("stuck");
    Gate gate;
    Inbox signalled;
    Consumer consumer = queue.consume(
        [&](const Text& message, const std::stop_token& stop) {
            const std::stop_callback on_stop{stop, [&] { signalled.add(message); }};
            gate.pass();
            return Ack::accept();
        },
        {.lease = 1h});
    gate.wait_for_arrivals(1);
    expect(!consumer.drain(20ms), "a drain reports a handler that still runs");
    signalled.wait_for(1);
    expect_equal(take_one(queue).attempt(), 1);
    gate.open();
    expect_equal(consumer.stats().accepted, 0);
}

void closing_drains_every_consumer(const Subject& subject) {
    Rig rig{subject};
    rig.queue().publish("stuck");
    Inbox started;
    Consumer idle = rig.queue("idle").consume(started.handler());
    const Consumer stuck = rig.queue().consume(
        [&](const Text& message, const std::stop_token& stop) {
            started.add(message);
            wait_for_stop(stop);
        },
        {.lease = 1h});
    started.wait_for(1);
    expect(!rig.bus().close(20ms), "close reports a handler that still runs");
    expect(idle.wait_for(patience), "the other consumer ends");
    const Bus later = rig.connect();
    expect_holds(later.queue("jobs"), {"stuck"});
}

void a_handlers_publish_is_stored_before_its_ack(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue next = rig.queue("next");
    rig.queue().publish_batch(numbered(200));
    Consumer consumer =
        rig.queue().consume([&](const Text& message) { next.publish_async(message.payload()).detach(); });
    eventually("all are accepted", [&] {
        const std::uint64_t accepted = consumer.stats().accepted;
        expect_at_least(next.stats().ready, accepted);
        return accepted == 200;
    });
    expect_holds(next, numbered(200));
}

void a_handlers_failed_publish_fails_its_message(const Subject& subject) {
    Rig rig{subject};
    const TextQueue full = rig.small_queue(WhenFull::reject);
    full.publish(bulky("stored"));
    rig.queue().publish("cause");
    Consumer consumer = rig.queue().consume([&](const Text&) { full.publish_async(bulky("effect")).detach(); },
                                            {.retry = Retry::none()});
    const RawMessage dead = take_one(rig.queue("jobs.dlq"));
    expect_equal(dead.body(), "cause");
    expect_contains(dead.reason(), "full");
    expect_equal(finish(consumer).accepted, 0);
    rig.bus().flush();
}

void an_idle_consumer_hears_another_bus(const Subject& subject) {
    const Rig rig{subject};
    const Bus other = rig.connect();
    Inbox inbox;
    const Consumer consumer = other.queue("jobs").consume(inbox.handler());
    for (std::size_t round = 1; round <= 3; ++round) {
        eventually("the consumer is waiting", [&] { return consumer.stats().idle > 0ms; });
        rig.queue().publish("wake up");
        expect_equal(inbox.wait_for(round).size(), round);
    }
}

}  // namespace

std::vector<Case> consuming_cases() {
    using enum Feature;
    constexpr std::string_view topic = "consuming";
    return {
        MILLRACE_CASE(one_handler_gets_messages_in_order),
        MILLRACE_CASE(batches_are_bounded_and_never_wait_to_fill),
        MILLRACE_CASE(concurrency_is_reached_and_not_exceeded),
        MILLRACE_CASE(a_limit_ends_the_consumer),
        MILLRACE_CASE(a_timeout_fails_the_attempt_whatever_it_returns),
        MILLRACE_CASE(a_drain_finishes_what_has_started, renewal),
        MILLRACE_CASE(a_drain_gives_up_at_its_deadline, renewal),
        MILLRACE_CASE(closing_drains_every_consumer, second_connection, renewal),
        MILLRACE_CASE(a_handlers_publish_is_stored_before_its_ack, inspection),
        MILLRACE_CASE(a_handlers_failed_publish_fails_its_message, limits),
        MILLRACE_CASE(an_idle_consumer_hears_another_bus, second_connection),
    };
}

}  // namespace millrace::conformance
