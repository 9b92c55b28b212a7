// What a message carries, and what it passes on to those that it causes.

#include <limits>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

void defaults_are_filled_in(const Subject& subject) {
    const Rig rig{subject, {.service = "billing"}};
    const TextQueue queue = rig.queue();
    const Timestamp before = wall_time();
    queue.publish("body");
    const Envelope envelope = take_one(queue).envelope();
    expect_equal(envelope.id.size(), 36);
    expect_at_least(envelope.first_seen, before);
    expect_at_least(wall_time(), envelope.first_seen);
    expect(envelope.origin.starts_with("billing@"), "the origin names the service");
    expect_equal(envelope, {.id = envelope.id,
                            .type = "jobs",
                            .correlation = envelope.id,
                            .first_seen = envelope.first_seen,
                            .origin = envelope.origin,
                            .content_type = "text/plain"});
}

void every_field_arrives(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    const std::string key{"k\0\xff", 3};
    const Headers headers{{"flag", true},
                          {"least", std::numeric_limits<std::int64_t>::min()},
                          {"ratio", 0.1},
                          {"text", std::string{"żółw"}},
                          {"empty", std::string{}},
                          {"bytes", std::vector{std::byte{0}, std::byte{255}}},
                          {"time", Timestamp{-1234ms}}};
    queue.publish("body", {.key = key,
                           .routing_key = "a.b",
                           .id = "order-7",
                           .type = "Order",
                           .version = 3,
                           .correlation = "request-1",
                           .content_type = "text/csv",
                           .headers = headers});
    const RawMessage message = take_one(queue);
    expect_equal(message.envelope(), {.id = "order-7",
                                      .type = "Order",
                                      .version = 3,
                                      .correlation = "request-1",
                                      .first_seen = message.first_seen(),
                                      .origin = std::string{message.origin()},
                                      .key = key,
                                      .routing_key = "a.b",
                                      .content_type = "text/csv",
                                      .headers = headers});
    expect(message.header("ratio") == HeaderValue{0.1}, "a header is found by name");
    expect(!message.header("absent"), "an absent header is not");
    expect(!message.redelivered(), "a first delivery is not marked as another");
}

void neighbours_keep_their_own_fields(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish_async("dressed", {.key = "k", .type = "T", .headers = {{"h", true}}}).detach();
    rig.bus().queue<Bytes>("jobs").publish_async(Codec<Bytes>::decode("bytes")).detach();
    queue.publish("plain");
    const Messages messages = take(queue, 3);
    expect_equal(bodies(messages), {"dressed", "bytes", "plain"});
    expect_equal(messages[1].content_type(), "application/octet-stream");
    expect_equal(messages[2].content_type(), "text/plain");
    expect_equal(messages[2].key(), "");
    expect_equal(messages[2].type(), "jobs");
    expect_equal(messages[2].headers(), {});
}

void ids_are_unique(const Subject& subject) {
    const Rig rig{subject};
    rig.queue().publish_batch(numbered(500));
    rig.queue().publish_batch(numbered(500));
    std::set<std::string> ids;
    for (const RawMessage& message : take(rig.queue(), 1000)) {
        ids.insert(message.id());
    }
    expect_equal(ids.size(), 1000);
}

void empty_and_binary_bodies_arrive(const Subject& subject) {
    const Rig rig{subject};
    const Texts sent{"", std::string(1, '\0'), noise(5000), "", "'; DROP TABLE jobs; --\\", std::string(100'000, 'a')};
    for (const std::string& body : sent) {
        rig.queue().publish(body);
    }
    expect_holds(rig.queue(), sent);
}

void the_largest_body_arrives(const Subject& subject) {
    const Rig rig{subject};
    const Texts sent{"before", noise(PublishLimits{}.max_message_bytes), "after"};
    rig.queue().publish_batch(sent);
    expect_holds(rig.queue(), sent);
}

void a_handlers_publishes_inherit(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue first = rig.queue("first");
    const TextQueue second = rig.queue("second");
    const TextQueue third = rig.queue("third");
    {
        const ContextScope scope{{{"tenant", "acme"}, {"hop", "0"}}};
        first.publish("a", {.id = "root", .headers = {{"mine", true}}});
    }
    const Consumer one = first.consume([&](const Text&) { second.publish("b", {.id = "child"}); });
    const Consumer two = second.consume([&](const Text&) {
        const ContextScope scope{{{"hop", "2"}}};
        third.publish_async("c").detach();
    });
    const RawMessage last = take_one(third);
    expect_equal(last.correlation(), "root");
    expect_equal(last.causation(), "child");
    expect_equal(last.context(), {{"tenant", "acme"}, {"hop", "2"}});
    expect_equal(last.headers(), {});

    third.publish("unrelated");
    const RawMessage unrelated = take_one(third);
    expect_equal(unrelated.causation(), "");
    expect_equal(unrelated.context(), {});
}

void a_cause_can_be_named(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    {
        const ContextScope scope{{{"tenant", "acme"}}};
        queue.publish("parent");
    }
    const RawMessage parent = take_one(queue);
    queue.publish("child", {.cause = &parent});
    queue.publish("rebel", {.correlation = "its own", .cause = &parent});
    const Messages children = take(queue, 2);
    expect_equal(children[0].correlation(), parent.id());
    expect_equal(children[0].causation(), parent.id());
    expect_equal(children[0].context(), {{"tenant", "acme"}});
    expect_equal(children[1].correlation(), "its own");
    expect_equal(children[1].causation(), parent.id());
}

}  // namespace

std::vector<Case> envelope_cases() {
    constexpr std::string_view topic = "envelopes";
    return {
        MILLRACE_CASE(defaults_are_filled_in),           MILLRACE_CASE(every_field_arrives),
        MILLRACE_CASE(neighbours_keep_their_own_fields), MILLRACE_CASE(ids_are_unique),
        MILLRACE_CASE(empty_and_binary_bodies_arrive),   MILLRACE_CASE(the_largest_body_arrives),
        MILLRACE_CASE(a_handlers_publishes_inherit),     MILLRACE_CASE(a_cause_can_be_named),
    };
}

}  // namespace millrace::conformance
