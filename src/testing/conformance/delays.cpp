// Delays and due times. The back end's clock is taken to be this machine's.

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

void a_delay_is_never_cut_short(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    for (const Duration delay : {1ms, 7ms, 40ms, 120ms}) {
        const Instant before = std::chrono::steady_clock::now();
        queue.publish_async("later", {.delay = delay}).detach();
        auto pulled = pull_one(queue);
        expect_at_least(std::chrono::floor<Duration>(std::chrono::steady_clock::now() - before).count(), delay.count());
        pulled.accept();
    }
}

void a_due_time_is_never_anticipated(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    const Timestamp due = wall_time() + 150ms;
    queue.publish("later", {.delay = 1ms, .at = due});
    const auto pulled = pull_one(queue);
    expect_at_least(wall_time(), due);
}

void a_time_in_the_past_is_due_at_once(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("overdue", {.at = wall_time() - 24h});
    expect(rig.queue().pull().has_value(), "an overdue message needs no wait");
}

void a_distant_message_holds_back_no_other(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    Inbox inbox;
    Consumer consumer = queue.consume(inbox.handler());
    queue.publish("distant", {.delay = max_duration});
    queue.publish("tomorrow", {.at = wall_time() + 24h});
    queue.publish("now");
    inbox.wait_for(1);
    queue.publish("soon", {.delay = 20ms});
    inbox.wait_for(2);
    finish(consumer);
    expect_equal(bodies(inbox.messages()), {"now", "soon"});
    expect_empty(queue);
}

void a_delayed_message_keeps_its_envelope(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("later", {.key = "k", .delay = 5ms, .id = "one", .headers = {{"h", 1.5}}});
    const RawMessage message = take_one(rig.queue());
    expect_equal(message.id(), "one");
    expect_equal(message.key(), "k");
    expect_equal(message.attempt(), 1);
    expect_equal(message.headers(), {{"h", 1.5}});
}

void a_delay_outlives_its_publisher(const Subject& subject) {
    Rig rig{subject};
    const Bus other = rig.connect();
    Inbox inbox;
    const Consumer consumer = other.queue("jobs").consume(inbox.handler());
    eventually("the consumer is waiting", [&] { return consumer.stats().idle > 0ms; });
    rig.queue().publish("later", {.delay = 100ms});
    rig.bus().close();
    expect_equal(bodies(inbox.wait_for(1)), {"later"});
}

}  // namespace

std::vector<Case> delay_cases() {
    using enum Feature;
    constexpr std::string_view topic = "delays";
    return {
        MILLRACE_CASE(a_delay_is_never_cut_short, delay),
        MILLRACE_CASE(a_due_time_is_never_anticipated, delay),
        MILLRACE_CASE(a_time_in_the_past_is_due_at_once, delay),
        MILLRACE_CASE(a_distant_message_holds_back_no_other, delay),
        MILLRACE_CASE(a_delayed_message_keeps_its_envelope, delay),
        MILLRACE_CASE(a_delay_outlives_its_publisher, delay, second_connection),
    };
}

}  // namespace millrace::conformance
