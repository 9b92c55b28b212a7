// Naming, inspecting and deleting queues.

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

Texts odd_names() {
    return {"jobs",
            "Jobs",
            "jobs ",
            "it's",
            R"("quoted")",
            "a%b_c\\d",
            "a/b:c?d#e",
            "{a,b}",
            "NULL",
            "$1; --",
            "заказы",
            "📦",
            "\u00e9",
            "e\u0301",
            "1",
            "01",
            std::string(200, 'n'),
            std::string(199, 'n')};
}

void odd_names_are_distinct_queues(const Subject& subject) {
    const Rig rig{subject};
    for (const std::string& name : odd_names()) {
        rig.queue(name).publish(name);
    }
    for (const std::string& name : odd_names()) {
        expect_holds(rig.queue(name), {name});
    }
}

void the_longest_name_has_dead_letters(const Subject& subject) {
    const Rig rig{subject};
    const std::string name(200, 'n');
    rig.queue(name).publish("body");
    pull_one(rig.queue(name)).settle(Ack::dead_letter("why"));
    expect_equal(take_one(rig.queue(name + ".dlq")).source(), name);
}

void bad_names_are_refused(const Subject& subject) {
    const Rig rig{subject};
    for (const std::string& name : Texts{"", "a\nb", std::string{"a\0b", 3}, "\xff", std::string(201, 'n')}) {
        expect_usage_error([&] { std::ignore = rig.queue(name); });
    }
}

void stats_lists_queues_by_name_and_makes_none(const Subject& subject) {
    Rig rig{subject};
    expect(!rig.bus().stats("absent"), "a queue that was never made has no stats");
    for (const std::string& name : odd_names()) {
        std::ignore = rig.queue(name);
    }
    Texts listed;
    for (const QueueStats& stats : rig.bus().stats()) {
        listed.push_back(stats.name);
    }
    expect_equal(listed, sorted(odd_names()));
}

void stats_follow_a_message_through_its_life(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(Texts{bulky("a"), bulky("b")});
    queue.publish_batch(numbered(3), {.delay = 1h});
    auto held = pull_one(queue);
    const QueueStats busy = queue.stats();
    expect_equal(busy.ready, 1);
    expect_equal(busy.in_flight, 1);
    expect_equal(busy.scheduled, 3);
    expect_equal(busy.workers, 1);
    expect_at_least(busy.bytes, 2 * bulky("").size());
    expect(busy.oldest_age.has_value(), "an unsettled message has an age");
    held.accept();
    take_one(queue);
    const QueueStats done = queue.stats();
    expect_equal(done.ready + done.in_flight, 0);
    expect_equal(done.workers, 0);
    expect_equal(done.bytes, 0);
    expect(!done.oldest_age, "an empty queue has no age");
}

void peek_shows_the_oldest_unsettled_and_takes_none(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    expect_equal(bodies(queue.peek()), {});
    queue.publish_batch(numbered(4));
    queue.publish("4");
    auto held = pull_one(queue);
    pull_one(queue).accept();
    expect_equal(bodies(queue.peek(2)), {"0", "2"});
    expect_equal(bodies(queue.peek(100)), {"0", "2", "3", "4"});
    expect_equal(bodies(queue.peek(0)), {});
    expect_equal(queue.peek(1).front().envelope(), held.envelope());
    expect_holds(queue, {"2", "3", "4"});
}

void deleting_removes_one_queues_messages(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("old");
    rig.queue("other").publish("kept");
    expect(rig.bus().delete_queue("jobs"), "the queue existed");
    expect(!rig.bus().delete_queue("jobs"), "the queue is gone");
    queue.publish("new");
    expect_holds(queue, {"new"});
    expect_holds(rig.queue("other"), {"kept"});
}

void deleting_removes_limits_and_delayed_messages(const Subject& subject) {
    Rig rig{subject};
    rig.small_queue(WhenFull::reject).publish("later", {.delay = 1h});
    rig.bus().delete_queue("small");
    expect(!rig.bus().stats("small"), "a deleted queue has no stats");
    const QueueStats anew = rig.queue("small").stats();
    expect_equal(anew.scheduled, 0);
    expect(anew.options == QueueOptions{}, "a queue made anew has the default limits");
}

/// The consumer and the publisher belong to `user`, and it is `deleter` that deletes their queue.
void expect_handles_survive(const Bus& user, const Bus& deleter) {
    const TextQueue queue = user.queue("jobs");
    Inbox inbox;
    const Consumer consumer = queue.consume(inbox.handler());
    queue.publish("before");
    eventually("the first is accepted", [&] { return consumer.stats().accepted == 1; });
    deleter.delete_queue("jobs");
    queue.publish("after");
    expect_equal(bodies(inbox.wait_for(2)), {"before", "after"});
}

void handles_survive_a_deletion(const Subject& subject) {
    Rig rig{subject};
    expect_handles_survive(rig.bus(), rig.bus());
}

void handles_survive_another_buses_deletion(const Subject& subject) {
    Rig rig{subject};
    expect_handles_survive(rig.bus(), rig.connect());
}

}  // namespace

std::vector<Case> queue_cases() {
    using enum Feature;
    constexpr std::string_view topic = "queues";
    return {
        MILLRACE_CASE(odd_names_are_distinct_queues),
        MILLRACE_CASE(the_longest_name_has_dead_letters),
        MILLRACE_CASE(bad_names_are_refused),
        MILLRACE_CASE(stats_lists_queues_by_name_and_makes_none, inspection),
        MILLRACE_CASE(stats_follow_a_message_through_its_life, inspection, delay),
        MILLRACE_CASE(peek_shows_the_oldest_unsettled_and_takes_none, inspection),
        MILLRACE_CASE(deleting_removes_one_queues_messages, inspection),
        MILLRACE_CASE(deleting_removes_limits_and_delayed_messages, inspection, limits, delay),
        MILLRACE_CASE(handles_survive_a_deletion, inspection),
        MILLRACE_CASE(handles_survive_another_buses_deletion, inspection, second_connection),
    };
}

}  // namespace millrace::conformance
