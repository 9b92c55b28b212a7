// Acks, retries, dead letters and parking.

#include <algorithm>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

/// A payload whose codec refuses the body "garbage".
struct Checked {
    std::string text;
};

}  // namespace
}  // namespace millrace::conformance

template <>
struct millrace::Codec<millrace::conformance::Checked> {
    static constexpr std::string_view content_type = "text/checked";
    static std::string_view encode(const conformance::Checked& value) { return value.text; }
    static conformance::Checked decode(std::string_view body) {
        if (body == "garbage") {
            throw DecodeError{"not a Checked"};
        }
        return {std::string{body}};
    }
};

namespace millrace::conformance {
namespace {

/// The envelope of a message once it has been moved out of "jobs".
Envelope moved(const RawMessage& message, std::string_view reason) {
    Envelope envelope = message.envelope();
    envelope.reason = reason;
    envelope.source = "jobs";
    return envelope;
}

void each_ack_sends_a_message_to_its_place(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(Texts{"accept", "dead", "park"}, {.key = "k", .headers = {{"h", true}}});
    Inbox inbox;
    Consumer consumer = rig.queue().consume([&](const Text& message) {
        inbox.add(message);
        if (message.payload() == "accept") {
            return Ack::accept();
        }
        return message.payload() == "dead" ? Ack::dead_letter("no such user") : Ack::park("unknown version");
    });
    const Messages seen = inbox.wait_for(3);
    const ConsumerStats stats = finish(consumer);
    expect_equal(stats.accepted, 1);
    expect_equal(stats.dead_lettered, 1);
    expect_equal(stats.parked, 1);
    expect_equal(take_one(rig.queue("jobs.dlq")).envelope(), moved(seen[1], "no such user"));
    expect_equal(take_one(rig.queue("jobs.parked")).envelope(), moved(seen[2], "unknown version"));
    expect_empty(rig.queue());
}

void a_release_spends_no_attempt(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("body");
    Inbox inbox;
    Consumer consumer = rig.queue().consume(
        [&](const Text& message) {
            inbox.add(message);
            return inbox.messages().size() < 6 ? Ack::release() : Ack::accept();
        },
        {.retry = Retry::none()});
    const Messages seen = inbox.wait_for(6);
    expect_equal(seen.back().envelope(), seen.front().envelope());
    const ConsumerStats stats = finish(consumer);
    expect_equal(stats.released, 5);
    expect_equal(stats.accepted, 1);
}

void throwing_retries_and_then_dead_letters(const Subject& subject) {
    const Rig rig{subject};
    {
        const ContextScope scope{{{"tenant", "acme"}}};
        rig.queue().publish("body", {.key = "k", .headers = {{"h", true}}});
    }
    Inbox inbox;
    Consumer consumer = rig.queue().consume(
        [&](const Text& message) {
            inbox.add(message);
            throw std::runtime_error{"failure " + std::to_string(message.attempt())};
        },
        {.retry = Retry::fixed(3, 0ms)});
    const RawMessage dead = take_one(rig.queue("jobs.dlq"));
    const ConsumerStats stats = finish(consumer);
    const Messages seen = inbox.messages();
    expect_equal(seen.size(), 3);
    Envelope expected = seen.front().envelope();
    for (const RawMessage& message : seen) {
        expect_equal(message.envelope(), expected);
        ++expected.attempt;
    }
    expect_equal(dead.envelope(), moved(seen.back(), "failure 3"));
    expect_equal(dead.body(), "body");
    expect_equal(stats.retried, 2);
    expect_equal(stats.dead_lettered, 1);
    expect_empty(rig.queue());
}

void a_retry_waits_as_the_policy_says(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("body");
    const PullOptions options{.retry = {.attempts = 3, .first_delay = 30ms, .multiplier = 3, .jitter = 0}};
    auto pulled = pull_one(rig.queue(), options);
    for (const Duration wait : {30ms, 90ms}) {
        const Timestamp failed = wall_time();
        pulled.settle(Ack::retry());
        pulled = pull_one(rig.queue(), options);
        expect_at_least(wall_time(), failed + wait);
    }
    expect_equal(pulled.attempt(), 3);
}

void retry_after_replaces_the_wait_and_delays_no_other(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(Texts{"by policy", "by ack", "fine"});
    Inbox accepted;
    Consumer consumer = rig.queue().consume(
        [&](const Text& message) {
            if (message.attempt() > 1 || message.payload() == "fine") {
                accepted.add(message);
                return Ack::accept();
            }
            return message.payload() == "by ack" ? Ack::retry_after(10ms) : Ack::retry();
        },
        {.retry = Retry::fixed(2, 1h)});
    accepted.wait_for(2);
    expect_equal(finish(consumer).retried, 2);
    expect_equal(sorted(bodies(accepted.messages())), {"by ack", "fine"});
    expect_empty(rig.queue());
}

void an_old_message_is_not_retried(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish("body");
    const Consumer consumer =
        rig.queue().consume([](const Text&) { return Ack::retry("still down"); },
                            {.retry = {.attempts = 1'000'000, .first_delay = 10ms, .multiplier = 1, .max_age = 100ms}});
    const RawMessage dead = take_one(rig.queue("jobs.dlq"));
    expect_at_least(wall_time(), dead.first_seen() + 100ms);
    expect_equal(dead.reason(), "still down");
}

void one_bad_message_does_not_sink_its_batch(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(10));
    Consumer consumer = rig.queue().consume_batch(
        [](std::span<const Text> batch) {
            const bool bad = std::ranges::find(batch, "4", &Text::payload) != batch.end();
            return bad ? Ack::retry("four") : Ack::accept();
        },
        {.retry = Retry::fixed(3, 0ms)});
    eventually("the others are accepted", [&] { return consumer.stats().accepted == 9; });
    expect_holds(rig.queue("jobs.dlq"), {"4"});
}

/// Gives `read` a queue of a garbled message between two good ones, of which it must settle all three.
void expect_garbage_parked(const Subject& subject, const std::function<void(const Queue<Checked>&, Inbox&)>& read) {
    Rig rig{subject};
    rig.queue().publish("before");
    rig.queue().publish("garbage", {.key = "k", .id = "bad", .headers = {{"h", true}}});
    rig.queue().publish("after");
    Inbox inbox;
    read(rig.bus().queue<Checked>("jobs"), inbox);
    expect_equal(bodies(inbox.messages()), {"before", "after"});
    const RawMessage parked = take_one(rig.queue("jobs.parked"));
    expect_equal(parked.body(), "garbage");
    expect_contains(parked.reason(), "not a Checked");
    expect_equal(parked.envelope(), {.id = "bad",
                                     .type = "jobs",
                                     .correlation = "bad",
                                     .first_seen = parked.first_seen(),
                                     .origin = std::string{inbox.messages().front().origin()},
                                     .key = "k",
                                     .content_type = "text/plain",
                                     .reason = std::string{parked.reason()},
                                     .source = "jobs",
                                     .headers = {{"h", true}}});
    expect_empty(rig.queue());
}

void a_handler_never_sees_an_undecodable_message(const Subject& subject) {
    expect_garbage_parked(subject, [](const Queue<Checked>& queue, Inbox& inbox) {
        Consumer consumer = queue.consume([&](const Message<Checked>& message) { inbox.add(message); });
        inbox.wait_for(2);
        expect_equal(finish(consumer).parked, 1);
    });
}

void a_batch_never_holds_an_undecodable_message(const Subject& subject) {
    expect_garbage_parked(subject, [](const Queue<Checked>& queue, Inbox& inbox) {
        Consumer consumer = queue.consume_batch([&](std::span<const Message<Checked>> batch) {
            for (const RawMessage& message : batch) {
                inbox.add(message);
            }
        });
        inbox.wait_for(2);
        expect_equal(finish(consumer).accepted, 2);
    });
}

void pull_never_returns_an_undecodable_message(const Subject& subject) {
    expect_garbage_parked(subject, [](const Queue<Checked>& queue, Inbox& inbox) {
        while (auto pulled = queue.pull()) {
            inbox.add(*pulled);
            pulled->accept();
        }
    });
}

}  // namespace

std::vector<Case> verdict_cases() {
    using enum Feature;
    constexpr std::string_view topic = "verdicts";
    return {
        MILLRACE_CASE(each_ack_sends_a_message_to_its_place),
        MILLRACE_CASE(a_release_spends_no_attempt),
        MILLRACE_CASE(throwing_retries_and_then_dead_letters),
        MILLRACE_CASE(a_retry_waits_as_the_policy_says, delay),
        MILLRACE_CASE(retry_after_replaces_the_wait_and_delays_no_other, delay),
        MILLRACE_CASE(an_old_message_is_not_retried, delay),
        MILLRACE_CASE(one_bad_message_does_not_sink_its_batch),
        MILLRACE_CASE(a_handler_never_sees_an_undecodable_message),
        MILLRACE_CASE(a_batch_never_holds_an_undecodable_message),
        MILLRACE_CASE(pull_never_returns_an_undecodable_message),
    };
}

}  // namespace millrace::conformance
