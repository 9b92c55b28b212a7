// Taking one message at a time.

#include <future>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

void an_empty_queue_gives_nothing_after_the_timeout(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    const Timestamp before = wall_time();
    expect(!queue.pull(40ms), "nothing comes from an empty queue");
    expect_at_least(wall_time(), before + 40ms);
}

void a_waiting_pull_gets_a_later_publish(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    expect_empty(queue);
    auto waiting = std::async(std::launch::async, [&] { return pull_one(queue).payload(); });
    queue.publish("late");
    expect_equal(waiting.get(), "late");
}

void pull_takes_one_message_and_hides_it(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(numbered(4));
    auto first = pull_one(queue);
    auto second = pull_one(queue);
    expect_holds(queue, {"2", "3"});
    expect_equal(Texts{first.payload(), second.payload()}, {"0", "1"});
    second.accept();
    first.accept();
    expect_usage_error([&] { first.accept(); });
    expect_empty(queue);
}

void an_unsettled_message_goes_back_to_the_front(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_batch(numbered(2));
    const Envelope envelope = pull_one(queue).envelope();
    for (int round = 0; round < 10; ++round) {
        expect_equal(pull_one(queue).envelope(), envelope);
    }
    pull_one(queue).settle(Ack::release());
    expect_holds(queue, numbered(2));
}

void a_verdict_is_stored_when_settle_returns(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("body");
    const PullOptions options{.retry = Retry::fixed(2, 0ms)};
    pull_one(queue, options).settle(Ack::retry("first"));
    pull_one(queue, options).settle(Ack::retry("second"));
    const auto dead = rig.queue("jobs.dlq").pull();
    expect(dead.has_value(), "the dead letter needs no wait");
    expect_equal(dead->reason(), "second");
    expect_equal(dead->attempt(), 2);
    expect_empty(queue);
}

void pull_sees_what_another_bus_has_confirmed(const Subject& subject) {
    const Rig rig{subject};
    const Bus other = rig.connect();
    const TextQueue theirs = other.queue("jobs");
    for (const std::string& body : numbered(5)) {
        expect_empty(theirs);
        rig.queue().publish(body);
        auto pulled = theirs.pull();
        expect(pulled.has_value(), "a confirmed message needs no wait");
        expect_equal(pulled->payload(), body);
        pulled->accept();
    }
}

}  // namespace

std::vector<Case> pull_cases() {
    using enum Feature;
    constexpr std::string_view topic = "pulling";
    return {
        MILLRACE_CASE(an_empty_queue_gives_nothing_after_the_timeout),
        MILLRACE_CASE(a_waiting_pull_gets_a_later_publish),
        MILLRACE_CASE(pull_takes_one_message_and_hides_it),
        MILLRACE_CASE(an_unsettled_message_goes_back_to_the_front, renewal),
        MILLRACE_CASE(a_verdict_is_stored_when_settle_returns),
        MILLRACE_CASE(pull_sees_what_another_bus_has_confirmed, second_connection),
    };
}

}  // namespace millrace::conformance
