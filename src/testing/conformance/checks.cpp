// Of the eight checks of failure behaviour, those that one bus is enough for. The rest are in takeovers.cpp.

#include <array>
#include <random>

#include "testing/conformance/journal.hpp"

namespace millrace::conformance {
namespace {

using Call = Faults::Call;
using Effect = Faults::Effect;

void check_1_batches_of_mixed_types_with_request_context(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    const Context context{{"tenant", "acme"}, {"trace", noise(20)}};
    {
        const ContextScope scope{context};
        const std::string blob = noise(50);
        streams.stream("device", "0")
            .publish(EventBatch{}
                         .add(std::string{"21"}, {.type = "reading"})
                         .add(Codec<Bytes>::decode(blob), {.type = "photo"})
                         .add(std::string{"hot"}, {.type = "alarm"}));
    }
    streams.stream("device", "0").publish("22", {.type = "reading"});
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    const Events events = journal.wait_for(4);
    expect_equal(bodies(events), {"21", noise(50), "hot", "22"});
    const Texts types{"reading", "photo", "alarm", "reading"};
    for (std::size_t index = 0; index < types.size(); ++index) {
        expect_equal(events[index].type(), types[index]);
        expect_equal(events[index].context(), index < 3 ? context : Context{});
    }
    expect_equal(events[1].content_type(), Codec<Bytes>::content_type);
}

void check_2_empty_reads(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    for (std::size_t count = 0; count < 2; ++count) {
        wait_until_idle(subscription);
        expect_equal(journal.events().size(), count);
        publish_numbers(streams, 1, count, count + 1);
        journal.wait_for(count + 1);
    }
    expect(!rig.noticed(Notice::Kind::disconnected), "an empty read is no failure");
}

/// Cancels the subscription `reader` while it handles its first event, and returns that event.
RawEvent cancel_a_handler(const TextStreams& streams) {
    Journal begun;
    Subscription cancelled = streams.subscribe(Selector::all(), "reader", begun.endless_handler(), {.lease = 1s});
    const RawEvent event = begun.wait_for(1).front();
    expect(!cancelled.drain(0ms), "a drain that cancels a handler says so");
    eventually("the partition is let go", [&] { return streams.running_agents() == 0; });
    return event;
}

void check_2_cancellation(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    publish_numbers(streams, 1, 0, 3);
    cancel_a_handler(streams);
    publish_numbers(streams, 1, 3, 6);
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    expect_numbers(journal.wait_for_distinct(6), 1, 6);
}

/// Publishes and reads under a rule. Events may come again, but each stream's come first in their order.
void expect_delivery_despite(const Subject& subject, const Faults::Rule& rule) {
    const auto faults = std::make_shared<Faults>();
    Rig rig{subject, {}, faults};
    const TextStreams streams = provider(rig.bus());
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    wait_until_idle(subscription);
    faults->set(rule);
    std::size_t end = 0;
    for (; end < 30 || faults->counts().struck < 10; end += 5) {
        publish_numbers(streams, 4, end, end + 5);
    }
    expect_numbers(journal.wait_for_distinct(4 * end), 4, end);
    faults->set({});
    eventually("there is a notice", [&] { return rig.noticed(Notice::Kind::disconnected); });
}

void check_2_transient_errors(const Subject& subject) {
    expect_delivery_despite(subject, [random = std::minstd_rand{2}](Call) mutable {
        const auto draw = random() % 8;
        return draw > 1 ? Effect::none : std::array{Effect::refuse, Effect::lose_reply}.at(draw);
    });
}

void check_2_throttling(const Subject& subject) {
    expect_delivery_despite(subject, [next = std::map<Call, Instant>{}](Call call) mutable {
        const Instant now = std::chrono::steady_clock::now();
        if (call == Call::store || now >= next[call]) {
            next[call] = now + 15ms;
            return Effect::none;
        }
        return Effect::refuse;
    });
}

void check_2_an_outage_is_an_error_and_never_an_empty_read(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("before");
    subject.set_reachable(false);
    const std::shared_ptr<void> restore{nullptr, [&subject](void*) { subject.set_reachable(true); }};
    const auto expect_error = [](std::string_view claim, const std::function<void()>& call) {
        try {
            call();
        } catch (const Error&) {
            return;
        }
        fail("expected that " + std::string{claim});
    };
    const auto soon = [] { return std::chrono::steady_clock::now() + 300ms; };
    expect_error("a read in an outage fails", [&] {
        const auto receiver = rig.transport().receive("jobs", {1s, [] {}});
        std::ignore = receiver->turn({}, {.messages = 1, .bytes = 1, .idle = 1, .look = true}, soon());
    });
    expect_error("a send in an outage fails", [&] {
        std::ignore = rig.transport().send({.parts = {{"other", Frame::of("lost", {})}}, .id = 1}, soon());
    });
    if (Partitions* log = rig.transport().partitions()) {
        expect_error("a read of the log in an outage fails", [&] { std::ignore = log->read("jobs", 0, 1, soon()); });
    }
    const Confirm confirm = queue.publish_async("during");
    subject.set_reachable(true);
    confirm.wait();
    expect_equal(bodies(take(queue, 2)), {"before", "during"});
}

void check_5_duplicate_delivery_keeps_the_position(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    publish_numbers(streams, 1, 0, 5);
    const RawEvent handled = cancel_a_handler(streams);

    // A consumer is idempotent if it passes over what is not after the last position that it applied.
    Journal second;
    Texts applied{"0"};
    Position last = handled.position();
    Subscription subscription = follow(streams, "reader", [&](const TextEvent& event) {
        if (event.position() > last) {
            last = event.position();
            applied.push_back(event.payload());
        }
        second.add(event);
    });
    const RawEvent again = second.wait_for_distinct(5).front();
    finish(subscription);
    expect_equal(again.id(), handled.id());
    expect_equal(again.position().to_string(), handled.position().to_string());
    expect_equal(applied, numbered(5));
}

void check_7_load_beyond_the_cache(const Subject& subject) {
    constexpr std::size_t count = 400;
    const auto faults = std::make_shared<Faults>();
    Rig rig{subject, {.stream_cache_bytes = 4 * bulky("").size()}, faults};
    const TextStreams streams = provider(rig.bus(), 1);
    Gate gate;
    Journal fast;
    Journal slow;
    const Subscription first = follow(streams, "fast", fast.handler(), {});
    const Subscription second = follow(streams, "slow", [&](const TextEvent& event) {
        gate.pass();
        slow.add(event);
    });
    Texts all;
    for (const std::string& label : numbered(count)) {
        streams.stream("device", "0").publish_async(all.emplace_back(bulky(label))).detach();
    }
    rig.bus().flush();
    gate.wait_for_arrivals(1);
    const bool rewindable = rig.transport().capabilities().rewindable;
    eventually("the fast subscriber gets all, or else the back end is asked for no more",
               [&] { return rewindable ? fast.events().size() == count : faults->counts().sated; });
    const std::size_t ahead = fast.events().size();
    const std::size_t completed = faults->counts().completed;
    gate.open();
    expect(rewindable || ahead < count / 2, "the slow subscriber sets the pace");
    expect_equal(completed, 0);
    expect_equal(bodies(slow.wait_for(count)), all);
    expect_equal(bodies(fast.wait_for(count)), all);
}

void check_8_position_equality_order_and_hash(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    Journal journal;
    // The queues run empty between the rounds, and must not begin their numbers again.
    for (std::size_t end = 2; end <= 4; end += 2) {
        publish_numbers(streams, 6, end - 2, end);
        Subscription subscription = follow(streams, "reader", journal.handler());
        journal.wait_for(6 * end);
        finish(subscription);
    }
    const Events events = journal.events();
    for (std::size_t index = 0; index < events.size(); ++index) {
        const Position earlier = events[index].position();
        const Position copy = Position::parse(earlier.to_string());
        expect(copy == earlier && earlier == copy && std::is_eq(copy <=> earlier), "a position equals its stored form");
        expect_equal(std::hash<Position>{}(copy), std::hash<Position>{}(earlier));
        for (const RawEvent& event : std::span{events}.subspan(index + 1)) {
            const Position later = event.position();
            const bool together = streams.partition_of(event.stream()) == streams.partition_of(events[index].stream());
            expect(earlier != later && later != earlier, "two events have two positions");
            expect((earlier < later) == together && (later > earlier) == together && !(later < earlier),
                   "positions rise along a partition, and are unordered across partitions");
        }
    }
}

}  // namespace

std::vector<Case> check_cases() {
    using enum Feature;
    constexpr std::string_view topic = "failures";
    return {
        MILLRACE_CASE(check_1_batches_of_mixed_types_with_request_context),
        MILLRACE_CASE(check_2_empty_reads),
        MILLRACE_CASE(check_2_cancellation),
        MILLRACE_CASE(check_2_transient_errors),
        MILLRACE_CASE(check_2_throttling),
        MILLRACE_CASE(check_2_an_outage_is_an_error_and_never_an_empty_read, outage),
        MILLRACE_CASE(check_5_duplicate_delivery_keeps_the_position),
        MILLRACE_CASE(check_7_load_beyond_the_cache),
        MILLRACE_CASE(check_8_position_equality_order_and_hash),
    };
}

}  // namespace millrace::conformance
