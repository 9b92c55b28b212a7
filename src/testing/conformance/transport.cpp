// The contracts of Transport and Receiver, with no runtime in between.

#include "testing/conformance/worker.hpp"

namespace millrace::conformance {
namespace {

SendBatch::Part part(std::string_view queue, std::string_view body) { return {queue, Frame::of(body, {})}; }

void expect_stored(const Rig& rig, const SendBatch& batch, Where where = Where::current()) {
    expect(!rig.transport().send(batch, deadline()), "the batch is stored", where);
}

void declare_keeps_options_unless_given_new_ones(const Subject& subject) {
    const Rig rig{subject};
    Transport& transport = rig.transport();
    const QueueOptions options{.max_bytes = std::uint64_t{1} << 40U, .when_full = WhenFull::drop_oldest};
    expect(transport.declare("jobs", nullptr, deadline()) == QueueOptions{}, "a new queue has the defaults");
    expect(transport.declare("jobs", &options, deadline()) == options, "given options are set");
    expect(transport.declare("jobs", nullptr, deadline()) == options, "they stay when none are given");
}

void send_makes_queues_and_keeps_the_order_of_parts(const Subject& subject) {
    const Rig rig{subject};
    expect_stored(rig, {.parts = {part("b", "1"), part("a", "2"), part("b", "3")}, .id = 1});
    expect_holds(rig.queue("a"), {"2"});
    expect_holds(rig.queue("b"), {"1", "3"});
}

void a_full_queue_refuses_the_whole_batch(const Subject& subject) {
    const Rig rig{subject};
    rig.small_queue(WhenFull::reject).publish(bulky("stored"));
    const auto full = rig.transport().send(
        {.parts = {part("a", "1"), part("small", bulky("2")), part("z", "3")}, .id = 1}, deadline());
    expect(full.has_value(), "the batch is refused");
    expect_equal(full->queue, "small");
    expect_equal(full->options.when_full, WhenFull::reject);
    expect_empty(rig.queue("a"));
    expect_empty(rig.queue("z"));
}

void a_spilled_part_waits_for_room(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    queue.publish(bulky("stored"));
    SendBatch batch{.parts = {part("small", bulky("spilled"))}, .id = 1};
    batch.parts.front().spill = true;
    expect_stored(rig, batch);
    expect_holds(queue, {bulky("stored"), bulky("spilled")});
}

void a_batch_sent_again_is_stored_once(const Subject& subject) {
    const Rig rig{subject};
    SendBatch batch{.parts = {part("a", "1"), part("b", "2")}, .id = 1};
    expect_stored(rig, batch);
    rig.queue("a").publish("between");
    batch.resend = true;
    expect_stored(rig, batch);
    expect_stored(rig, {.parts = {part("b", "never arrived before")}, .id = 3, .resend = true});
    expect_holds(rig.queue("a"), {"1", "between"});
    expect_holds(rig.queue("b"), {"2", "never arrived before"});
}

void a_batch_sent_again_is_known_after_it_was_consumed(const Subject& subject) {
    const Rig rig{subject};
    SendBatch batch{.parts = {part("jobs", "once")}, .id = 1};
    expect_stored(rig, batch);
    expect_holds(rig.queue(), {"once"});
    batch.resend = true;
    expect_stored(rig, batch);
    expect_empty(rig.queue());
}

void a_delayed_batch_sent_again_is_stored_once(const Subject& subject) {
    const Rig rig{subject};
    SendBatch batch{.parts = {part("jobs", "later")}, .id = 1};
    batch.parts.front().due = {.delay = 1h};
    expect_stored(rig, batch);
    batch.resend = true;
    expect_stored(rig, batch);
    expect_equal(rig.queue().stats().scheduled, 1);
}

void credit_bounds_a_turn(const Subject& subject) {
    const Rig rig{subject};
    for (const std::string& label : numbered(8)) {
        rig.queue().publish(bulky(label));
    }
    Worker worker{rig};
    expect_equal(worker.look({}).bodies, {});
    expect_at_least(std::size_t{3}, worker.take(Worker::credit(3)).bodies.size());
    Credit one_byte = Worker::credit();
    one_byte.bytes = 1;
    expect_equal(worker.take(one_byte).bodies.size(), 1);
}

void a_hungry_receiver_is_woken(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    Worker worker{rig};
    const Turn empty = worker.turn({}, Worker::credit());
    expect(empty.drained && empty.deliveries.empty(), "an empty queue is reported as drained");
    queue.publish("news");
    eventually("a turn is asked for",
               [&] { return worker.woken() || std::chrono::steady_clock::now() >= empty.call_by; });
    expect_equal(worker.take().bodies, {"news"});
}

void closing_settles_and_gives_back_the_rest(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(5));
    Worker worker{rig};
    const Worker::Haul haul = worker.take();
    expect_equal(haul.bodies, numbered(5));
    worker.turn({.done = {haul.ranges[3]}, .returned = {haul.ranges[2]}});
    expect_holds(rig.queue(), {"2"});
    worker.close({.done = {haul.ranges[1]}});
    expect_holds(rig.queue(), {"0", "4"});
}

void a_stale_receipt_is_ignored(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("body");
    Worker first{rig};
    Worker second{rig};
    const ReceiptRange stale = first.take().ranges.front();
    first.turn({.returned = {stale}});
    expect_equal(second.take().bodies, {"body"});
    first.turn({.returned = {stale}});
    expect_equal(first.look().bodies, {});
    first.turn({.done = {stale}});
    second.close();
    expect_holds(rig.queue(), {"body"});
}

void a_repeated_settlement_does_no_harm(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(2));
    Worker worker{rig};
    const Worker::Haul haul = worker.take();
    expect_equal(haul.bodies, numbered(2));
    for (int round = 0; round < 3; ++round) {
        const Turn turn = worker.turn({.done = {haul.ranges[0]}}, Worker::credit());
        expect_equal(turn.deliveries.size(), 0);
        expect_equal(turn.lost.size(), 0);
    }
    worker.close();
    expect_holds(rig.queue(), {"1"});
}

}  // namespace

std::vector<Case> transport_cases() {
    using enum Feature;
    constexpr std::string_view topic = "transport";
    return {
        MILLRACE_CASE(declare_keeps_options_unless_given_new_ones, limits),
        MILLRACE_CASE(send_makes_queues_and_keeps_the_order_of_parts),
        MILLRACE_CASE(a_full_queue_refuses_the_whole_batch, limits, atomic_send),
        MILLRACE_CASE(a_spilled_part_waits_for_room, limits),
        MILLRACE_CASE(a_batch_sent_again_is_stored_once, deduplication),
        MILLRACE_CASE(a_batch_sent_again_is_known_after_it_was_consumed, deduplication),
        MILLRACE_CASE(a_delayed_batch_sent_again_is_stored_once, deduplication, delay, inspection),
        MILLRACE_CASE(credit_bounds_a_turn),
        MILLRACE_CASE(a_hungry_receiver_is_woken),
        MILLRACE_CASE(closing_settles_and_gives_back_the_rest, renewal),
        MILLRACE_CASE(a_stale_receipt_is_ignored, renewal),
        MILLRACE_CASE(a_repeated_settlement_does_no_harm, renewal),
    };
}

}  // namespace millrace::conformance
