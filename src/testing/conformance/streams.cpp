// Streams and ordered queues, as far as they are the same whether or not the back end is rewindable.

#include <atomic>

#include "testing/conformance/journal.hpp"

namespace millrace::conformance {
namespace {

void each_stream_arrives_once_and_in_order(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 4);
    publish_numbers(streams, 20, 0, 10);
    Journal journal;
    Subscription subscription = follow(streams, "reader", journal.handler(), {.concurrency = 4});
    publish_numbers(streams, 20, 10, 30);
    journal.wait_for(600);
    finish(subscription);
    expect_numbers(journal.events(), 20, 30);
}

void every_subscription_gets_the_events_that_it_selects(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    Journal all;
    Journal devices;
    Journal one;
    const Subscription first = follow(streams, "all", all.handler());
    wait_until_idle(first);
    const Subscription second = streams.subscribe_namespace("device", "devices", devices.handler());
    const Subscription third = streams.stream("device", "0").subscribe(one.handler());
    streams.stream("other", "0").publish("other");
    publish_numbers(streams, 4, 0, 10);
    expect_equal(all.wait_for(41).size(), 41);
    expect_numbers(devices.wait_for(40), 4, 10);
    expect_numbers(one.wait_for(10), 1, 10);
}

void a_durable_subscription_goes_on_where_it_stopped(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    Journal journal;
    for (std::size_t end = 5; end <= 15; end += 5) {
        publish_numbers(streams, 4, end - 5, end);
        Subscription subscription = follow(streams, "reader", journal.handler());
        journal.wait_for(4 * end);
        finish(subscription);
    }
    expect_numbers(journal.events(), 4, 15);
}

void events_are_kept_for_a_subscription_that_is_not_running(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    streams.create_subscription(Selector::all(), "absent");
    Journal early;
    const Subscription first = follow(streams, "present", early.handler());
    publish_numbers(streams, 4, 0, 5);
    if (rig.transport().capabilities().rewindable) {
        early.wait_for(20);
    } else {
        eventually("the one that runs says which it waits for",
                   [&] { return first.stats().failure.find("absent") != std::string::npos; });
    }
    Journal late;
    const Subscription second = follow(streams, "absent", late.handler());
    expect_numbers(late.wait_for(20), 4, 5);
    expect_numbers(early.wait_for(20), 4, 5);
}

void an_end_and_a_failure_follow_their_events(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    const Stream<std::string> stream = streams.stream("device", "0");
    stream.publish("first");
    stream.end();
    stream.publish("anew");
    stream.fail("it broke");
    Journal journal;
    const auto on_end = [&](const StreamEnd& end) { journal.add({end.stream, end.error.value_or("ended")}); };
    const Subscription subscription = follow(streams, "reader", journal.handler(), {.on_end = on_end});
    expect_equal(bodies(journal.wait_for(4)), {"first", "ended", "anew", "it broke"});
}

void a_halted_stream_waits_while_others_flow(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    std::atomic<bool> broken = true;
    Journal journal;
    const auto handler = [&](const TextEvent& event) {
        if (broken && event.key() == "0" && event.payload() == "2") {
            throw std::runtime_error{"it is broken"};
        }
        journal.add(event);
    };
    Subscription subscription = follow(streams, "reader", handler, {.retry = Retry::fixed(2, 1ms)});
    publish_numbers(streams, 3, 0, 5);
    eventually("the stream halts", [&] { return !subscription.stats().halted.empty(); });
    expect_equal(subscription.stats().halted.front().key, "device/0");
    expect_equal(journal.wait_for(12).size(), 12);
    broken = false;
    subscription.resume("device/0");
    expect_numbers(journal.wait_for(15), 3, 5);
}

/// Publishes the numbers below `end` under each key.
OrderedQueue<std::string> filled_queue(Rig& rig, std::size_t keys, std::size_t end) {
    const auto queue = rig.bus().ordered_queue("orders", {.partitions = 2});
    for (const std::string& number : numbered(end)) {
        for (const std::string& key : numbered(keys)) {
            queue.publish_async(number, {.key = key}).detach();
        }
    }
    rig.bus().flush();
    return queue;
}

void add(Journal& journal, const Text& message) { journal.add({{"", std::string{message.key()}}, message.body()}); }

void an_ordered_queue_runs_keys_at_once_and_each_in_order(const Subject& subject) {
    Rig rig{subject};
    Gate gate;
    Journal journal;
    const auto handler = [&](const Text& message) {
        gate.pass();
        add(journal, message);
    };
    Subscription worker = filled_queue(rig, 8, 20).consume(handler, {.concurrency = 4});
    gate.wait_for_arrivals(4);
    gate.open();
    journal.wait_for(160);
    finish(worker);
    expect_numbers(journal.events(), 8, 20);
}

void a_retry_holds_its_key(const Subject& subject) {
    Rig rig{subject};
    Journal journal;
    const auto handler = [&](const Text& message) {
        if (message.payload() == "1" && message.attempt() < 3) {
            return Ack::retry();
        }
        add(journal, message);
        return Ack::accept();
    };
    const Subscription worker = filled_queue(rig, 4, 5).consume(handler, {.retry = Retry::fixed(3, 5ms)});
    expect_numbers(journal.wait_for(20), 4, 5);
    expect_equal(worker.stats().retried, 8);
}

void an_exhausted_message_can_go_to_the_dead_letters(const Subject& subject) {
    Rig rig{subject};
    Journal journal;
    const auto handler = [&](const Text& message) {
        add(journal, message);
        return message.payload() == "1" ? Ack::retry("no use") : Ack::accept();
    };
    const Subscription worker = filled_queue(rig, 1, 3).consume(
        handler, {.retry = Retry::fixed(2, 1ms), .when_exhausted = Recourse::dead_letter});
    expect_equal(bodies(journal.wait_for(4)), {"0", "1", "1", "2"});
    const RawMessage dead = take_one(rig.queue("orders.dlq"));
    expect_equal(dead.body(), "1");
    expect_equal(dead.key(), "0");
    expect_equal(dead.reason(), "no use");
}

}  // namespace

std::vector<Case> stream_cases() {
    constexpr std::string_view topic = "streams";
    return {
        MILLRACE_CASE(each_stream_arrives_once_and_in_order),
        MILLRACE_CASE(every_subscription_gets_the_events_that_it_selects),
        MILLRACE_CASE(a_durable_subscription_goes_on_where_it_stopped),
        MILLRACE_CASE(events_are_kept_for_a_subscription_that_is_not_running),
        MILLRACE_CASE(an_end_and_a_failure_follow_their_events),
        MILLRACE_CASE(a_halted_stream_waits_while_others_flow),
        MILLRACE_CASE(an_ordered_queue_runs_keys_at_once_and_each_in_order),
        MILLRACE_CASE(a_retry_holds_its_key),
        MILLRACE_CASE(an_exhausted_message_can_go_to_the_dead_letters),
    };
}

}  // namespace millrace::conformance
