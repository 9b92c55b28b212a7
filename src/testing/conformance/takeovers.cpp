// Of the eight checks of failure behaviour, those in which one process takes over from another.

#include "testing/conformance/journal.hpp"

namespace millrace::conformance {
namespace {

using Call = Faults::Call;
using Effect = Faults::Effect;

constexpr Duration doomed_lease = 600ms;

/// A bus that stands for a process that is to die.
struct Doomed {
    explicit Doomed(const Rig& rig) : bus{rig.connect(faults, {.publishing = {.confirm_timeout = 1s}})} {}

    /// Nothing more of it reaches the back end.
    void die() {
        faults->set([](Call) { return Effect::refuse; });
        try {
            bus.close(0ms);
        } catch (const Error&) {
            // A dead process tells nobody of its publishes.
        }
    }

    std::shared_ptr<Faults> faults = std::make_shared<Faults>();
    Bus bus;
};

void check_2_shutdown(const Subject& subject) {
    Rig rig{subject};
    publish_numbers(provider(rig.bus()), 4, 0, 50);
    Journal journal;
    {
        Bus leaving = rig.connect();
        const Subscription subscription =
            follow(provider(leaving), "reader", journal.handler(), {.limit = 30, .lease = steady_lease});
        journal.wait_for(30);
        expect(leaving.close(patience), "the bus closes cleanly");
    }
    Subscription heir = follow(provider(rig.bus()), "reader", journal.handler());
    journal.wait_for_distinct(200);
    finish(heir);
    expect_numbers(journal.events(), 4, 50);
}

/// A producer dies with its second event unconfirmed. Returns what a reader finds before a third.
Texts left_by_producer(const Subject& subject, Effect effect) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus());
    Doomed producer{rig};
    const Stream<std::string> stream = provider(producer.bus).stream("device", "0");
    stream.publish("confirmed");
    producer.faults->set(Call::send, effect);
    const Confirm confirm = stream.publish_async("unconfirmed");
    eventually("the send fails", [&] { return producer.faults->counts().struck > 0; });
    producer.die();
    try {
        confirm.wait();
        fail("expected that a publish with no answer is not confirmed");
    } catch (const Refused&) {
        expect(effect == Effect::refuse, "what may be stored is not called refused");
    } catch (const OutcomeUnknown&) {
        expect(effect == Effect::lose_reply, "what was never sent is called refused");
    }
    streams.stream("device", "0").publish("last");
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    return bodies(journal.wait_for_distinct(effect == Effect::refuse ? 2 : 3));
}

void check_3_producer_fails_before_acknowledgement(const Subject& subject) {
    expect_equal(left_by_producer(subject, Effect::refuse), {"confirmed", "last"});
}

void check_3_producer_fails_after_acknowledgement(const Subject& subject) {
    expect_equal(left_by_producer(subject, Effect::lose_reply), {"confirmed", "unconfirmed", "last"});
}

// One of its two subscribers has had the events, and the other has not.
void check_3_receiver_fails_before_acknowledgement(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    Journal handled;
    Journal begun;
    Doomed receiver{rig};
    const TextStreams its = provider(receiver.bus, 1);
    const Subscription quick = follow(its, "quick", handled.handler(), {.lease = doomed_lease});
    const Subscription slow = its.subscribe(Selector::all(), "slow", begun.endless_handler(), {.lease = doomed_lease});
    publish_numbers(streams, 1, 0, 5);
    handled.wait_for_distinct(5);
    const Position position = begun.wait_for(1).front().position();
    receiver.die();

    publish_numbers(streams, 1, 5, 10);
    Journal journal;
    const Subscription quick_heir = follow(streams, "quick", handled.handler());
    const Subscription slow_heir = follow(streams, "slow", journal.handler());
    expect_equal(bodies(journal.wait_for(1)).front(), "0");
    const Events events = journal.wait_for(10);
    expect_numbers(events, 1, 10);
    expect_equal(events.front().position().to_string(), position.to_string());
    expect_numbers(handled.wait_for_distinct(10), 1, 10);
}

void check_3_receiver_fails_after_acknowledgement(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    Journal before;
    Doomed receiver{rig};
    Subscription subscription = follow(provider(receiver.bus, 1), "reader", before.handler(), {.lease = doomed_lease});
    publish_numbers(streams, 1, 0, 3);
    eventually("the events are handled", [&] { return subscription.stats().delivered >= 3; });
    subscription.checkpoint();
    eventually("they are acknowledged",
               [&] { return rig.transport().capabilities().rewindable || receiver.faults->counts().completed >= 3; });
    receiver.die();

    publish_numbers(streams, 1, 3, 5);
    Journal journal;
    const Subscription heir = follow(streams, "reader", journal.handler());
    expect_equal(bodies(journal.wait_for(2)), {"3", "4"});
}

// It can still reach the queues, but must see that its lease has run out.
void check_3_process_loses_the_store(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    Journal stale;
    Doomed cut_off{rig};
    const TextStreams its = provider(cut_off.bus, 1);
    const Subscription former = follow(its, "reader", stale.handler(), {.lease = doomed_lease});
    wait_until_idle(former);
    cut_off.faults->set(Call::store, Effect::refuse);
    Journal journal;
    const Subscription heir = follow(streams, "reader", journal.handler());
    eventually("the partition is taken over", [&] { return streams.running_agents() == 1; });
    for (std::size_t number = 0; number < 20; ++number) {
        publish_numbers(its, 1, number, number + 1);
    }
    expect_numbers(journal.wait_for(20), 1, 20);
    cut_off.die();
    expect_equal(bodies(stale.events()), {});
}

void check_4_ownership_moves_as_processes_join_and_leave(const Subject& subject) {
    constexpr std::size_t keys = 12;
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 4);
    const Bus other = rig.connect();
    const TextStreams theirs = provider(other, 4);
    Journal journal;
    std::size_t end = 0;
    const auto publish_until_they_own = [&](std::size_t ours, std::size_t its) {
        eventually("the partitions are shared " + show(ours) + " to " + show(its), [&] {
            publish_numbers(streams, keys, end, end + 1);
            journal.wait_for_distinct(keys * (end++ / 2));
            return streams.running_agents() == ours && theirs.running_agents() == its;
        });
    };
    Subscription first = follow(streams, "reader", journal.handler());
    publish_until_they_own(4, 0);
    Subscription second = follow(theirs, "reader", journal.handler());
    publish_until_they_own(2, 2);
    first.stop();
    publish_until_they_own(0, 4);
    journal.wait_for_distinct(keys * end);
    finish(second);
    expect_numbers(journal.events(), keys, end);
}

void check_6_mapping_is_stable_across_restarts(const Subject& subject) {
    Rig rig{subject};
    publish_numbers(provider(rig.connect(), 4), 8, 0, 2);
    const Bus restarted = rig.connect();
    expect_usage_error([&] { std::ignore = provider(restarted, 5); });
    const Mapper upgraded{"upgraded", [](std::string_view, std::uint32_t) { return 0U; }};
    expect_usage_error([&] { std::ignore = restarted.streams("events", {.mapper = upgraded}); });

    // Stored events depend on these, so no release may change them.
    const TextStreams streams = restarted.streams("events");
    std::string mapping;
    for (const std::string& key : numbered(8)) {
        mapping += show(streams.partition_of({"device", key}));
    }
    expect_equal(mapping, "01201312");
    publish_numbers(streams, 8, 2, 4);
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    const Events events = journal.wait_for(32);
    expect_numbers(events, 8, 4);
    for (const RawEvent& event : events) {
        expect(event.position().domain().ends_with('.' + show(streams.partition_of(event.stream()))),
               "an event comes from the partition that it was sent to");
    }
}

}  // namespace

std::vector<Case> takeover_cases() {
    using enum Feature;
    constexpr std::string_view topic = "failures";
    return {
        MILLRACE_CASE(check_2_shutdown, second_connection),
        MILLRACE_CASE(check_3_producer_fails_before_acknowledgement, second_connection),
        MILLRACE_CASE(check_3_producer_fails_after_acknowledgement, second_connection),
        MILLRACE_CASE(check_3_receiver_fails_before_acknowledgement, second_connection),
        MILLRACE_CASE(check_3_receiver_fails_after_acknowledgement, second_connection),
        MILLRACE_CASE(check_3_process_loses_the_store, second_connection),
        MILLRACE_CASE(check_4_ownership_moves_as_processes_join_and_leave, second_connection),
        MILLRACE_CASE(check_6_mapping_is_stable_across_restarts, second_connection),
    };
}

}  // namespace millrace::conformance
