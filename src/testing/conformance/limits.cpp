// Full queues.

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

using enum Refused::Reason;

void block_waits_for_room_and_stops_no_other_queue(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    queue.publish(bulky("first"));
    const Confirm second = queue.publish_async(bulky("second"));
    const Confirm third = queue.publish_async("would fit");
    rig.queue("other").publish("flows");
    expect(!second.ready() && !third.ready(), "publishes to a full queue wait, in order");
    expect_holds(queue, {bulky("first"), bulky("second"), "would fit"});
    second.wait();
    third.wait();
}

void block_gives_up_at_the_confirm_timeout(const Subject& subject) {
    const Rig rig{subject, {.publishing = {.confirm_timeout = 1500ms}}};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    queue.publish(bulky("stored"));
    const Timestamp before = wall_time();
    expect_refused(queue_full, [&] { queue.publish(bulky("refused")); });
    expect_at_least(wall_time(), before + 1500ms);
    expect_holds(queue, {bulky("stored")});
}

void a_small_queue_carries_many_times_its_size(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    Texts sent = numbered(500);
    for (std::string& body : sent) {
        body.resize(100, '.');
    }
    Inbox inbox;
    const Consumer consumer = queue.consume(inbox.handler());
    queue.publish_batch(sent);
    expect_equal(bodies(inbox.wait_for(sent.size())), sent);
}

void reject_refuses_until_a_message_is_settled(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::reject);
    queue.publish(bulky("first"));
    const Confirm refused = queue.publish_async(bulky("refused"));
    rig.queue("other").publish("flows");
    expect_refused(queue_full, [&] { refused.wait(); });
    auto pulled = pull_one(queue);
    pulled.accept();
    queue.publish(bulky("second"));
    expect_holds(queue, {bulky("second")});
}

void drop_oldest_keeps_the_newest_and_counts_the_rest(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::drop_oldest);
    Texts sent = numbered(60);
    for (std::string& body : sent) {
        body.resize(1000, '.');
        queue.publish_async(body).detach();
    }
    queue.publish(sent.emplace_back("newest"));
    const QueueStats stats = queue.stats();
    expect_equal(stats.ready + stats.dropped, sent.size());
    expect_at_least(stats.options.max_bytes, stats.bytes);
    expect_at_least(stats.ready, 5);
    expect_holds(queue, {sent.end() - static_cast<std::ptrdiff_t>(stats.ready), sent.end()});
}

void drop_oldest_spares_a_message_in_a_workers_hands(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::drop_oldest);
    queue.publish(bulky("held"));
    auto held = pull_one(queue);
    queue.publish(bulky("dropped"));
    queue.publish(bulky("newest"));
    held.settle(Ack::release());
    expect_equal(queue.stats().dropped, 1);
    expect_holds(queue, {bulky("held"), bulky("newest")});
}

void a_handler_can_publish_into_its_own_full_queue(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    queue.publish(bulky("parent"));
    Inbox inbox;
    Consumer consumer = queue.consume([&](const Text& message) {
        if (message.causation().empty()) {
            queue.publish(bulky("child 1"));
            queue.publish_async(bulky("child 2")).detach();
        }
        inbox.add(message);
    });
    inbox.wait_for(3);
    expect_equal(finish(consumer).accepted, 3);
    expect_equal(sorted(bodies(inbox.messages())), {bulky("child 1"), bulky("child 2"), bulky("parent")});
}

void full_queues_lose_no_retry_or_dead_letter(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::reject, "jobs");
    const TextQueue dead = rig.small_queue(WhenFull::reject, "jobs.dlq");
    dead.publish(bulky("old"));
    queue.publish(bulky("new"));
    const Consumer consumer = queue.consume([](const Text&) { return Ack::retry(); }, {.retry = Retry::fixed(3, 0ms)});
    eventually("the message is dead-lettered", [&] { return consumer.stats().dead_lettered == 1; });
    expect_holds(dead, {bulky("old"), bulky("new")});
}

void a_raised_limit_lets_a_blocked_publish_through(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    queue.publish(bulky("first"));
    const Confirm second = queue.publish_async(bulky("second"));
    rig.queue("other").publish("flows");
    std::ignore = rig.bus().queue("small", {});
    second.wait();
    expect_holds(queue, {bulky("first"), bulky("second")});
}

void limits_bind_every_bus(const Subject& subject) {
    const Rig rig{subject};
    const Bus other = rig.connect();
    const TextQueue opened_before = other.queue("small");
    rig.small_queue(WhenFull::reject).publish(bulky("stored"));
    expect_refused(queue_full, [&] { opened_before.publish(bulky("refused")); });
    expect_refused(queue_full, [&] { other.queue("small").publish(bulky("refused")); });
}

}  // namespace

std::vector<Case> limit_cases() {
    using enum Feature;
    constexpr std::string_view topic = "limits";
    return {
        MILLRACE_CASE(block_waits_for_room_and_stops_no_other_queue, limits),
        MILLRACE_CASE(block_gives_up_at_the_confirm_timeout, limits),
        MILLRACE_CASE(a_small_queue_carries_many_times_its_size, limits),
        MILLRACE_CASE(reject_refuses_until_a_message_is_settled, limits),
        MILLRACE_CASE(drop_oldest_keeps_the_newest_and_counts_the_rest, limits, inspection),
        MILLRACE_CASE(drop_oldest_spares_a_message_in_a_workers_hands, limits, inspection),
        MILLRACE_CASE(a_handler_can_publish_into_its_own_full_queue, limits),
        MILLRACE_CASE(full_queues_lose_no_retry_or_dead_letter, limits),
        MILLRACE_CASE(a_raised_limit_lets_a_blocked_publish_through, limits),
        MILLRACE_CASE(limits_bind_every_bus, limits, second_connection),
    };
}

}  // namespace millrace::conformance
