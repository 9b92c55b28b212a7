// Routing.

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

using enum Refused::Reason;

/// Publishes each key as a body too, all at once, so that they can share a batch.
void publish_keys(const Bus& bus, const Exchange<std::string>& exchange, const Texts& keys) {
    for (const std::string& key : keys) {
        exchange.publish_async(key, {.routing_key = key}).detach();
    }
    bus.flush();
}

void direct_matches_the_whole_key(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::direct);
    exchange.bind("red", {.key = "red"});
    exchange.bind("both", {.key = "red"});
    exchange.bind("both", {.key = "*"});
    publish_keys(rig.bus(), exchange, {"red", "*", "red"});
    expect_refused(unroutable, [&] { exchange.publish("x", {.routing_key = "Red"}); });
    expect_holds(rig.queue("red"), {"red", "red"});
    expect_holds(rig.queue("both"), {"red", "*", "red"});
}

void topic_matches_patterns_once_for_each_queue(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::topic);
    exchange.bind("all", {.key = "#"});
    exchange.bind("new", {.key = "*.new"});
    exchange.bind("orders", {.key = "orders.#"});
    exchange.bind("all", {.key = "orders.*"});
    const Texts keys{"orders.new", "users.new", "orders", "orders.eu.new"};
    publish_keys(rig.bus(), exchange, keys);
    expect_holds(rig.queue("all"), keys);
    expect_holds(rig.queue("new"), {"orders.new", "users.new"});
    expect_holds(rig.queue("orders"), {"orders.new", "orders", "orders.eu.new"});
}

void fanout_copies_one_envelope(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::fanout);
    exchange.bind("a");
    exchange.bind("b");
    exchange.bind("b");
    exchange.publish("body", {.key = "k", .routing_key = "user.made"});
    const Envelope first = take_one(rig.queue("a")).envelope();
    expect_equal(first.type, "user.made");
    expect_equal(take_one(rig.queue("b")).envelope(), first);
    expect_empty(rig.queue("b"));
}

void headers_match_all_or_any(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::headers);
    const Headers wanted{{"urgent", true}, {"tier", std::int64_t{1}}};
    exchange.bind("all", {.headers = wanted});
    exchange.bind("any", {.headers = wanted, .match = Match::any});
    exchange.publish("both", {.headers = {{"urgent", true}, {"tier", std::int64_t{1}}, {"extra", false}}});
    exchange.publish("one", {.headers = {{"urgent", true}, {"tier", std::int64_t{2}}}});
    expect_refused(unroutable, [&] { exchange.publish("other type", {.headers = {{"tier", std::string{"1"}}}}); });
    expect_holds(rig.queue("all"), {"both"});
    expect_holds(rig.queue("any"), {"both", "one"});
}

void an_unroutable_message_fails_alone(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::direct);
    expect_refused(unroutable, [&] { exchange.publish("nothing is bound"); });
    exchange.bind("jobs", {.key = "good"});
    const Confirm before = exchange.publish_async("before", {.routing_key = "good"});
    const Confirm stray = exchange.publish_async("stray", {.routing_key = "bad"});
    const Confirm after = exchange.publish_async("after", {.routing_key = "good"});
    before.wait();
    after.wait();
    expect_refused(unroutable, [&] { rig.bus().flush(); });
    expect_refused(unroutable, [&] { stray.wait(); });
    expect_holds(rig.queue(), {"before", "after"});
}

void a_rejecting_queue_fails_the_whole_fan_out(const Subject& subject) {
    Rig rig{subject};
    const TextQueue full = rig.small_queue(WhenFull::reject, "m");
    full.publish(bulky("stored"));
    const auto exchange = rig.bus().exchange("events", ExchangeKind::fanout);
    for (const char* name : {"a", "m", "z"}) {
        exchange.bind(name);
    }
    expect_refused(queue_full, [&] { exchange.publish(bulky("refused")); });
    expect_empty(rig.queue("a"));
    expect_empty(rig.queue("z"));
    expect_holds(full, {bulky("stored")});
}

void a_blocking_queue_holds_the_whole_fan_out(const Subject& subject) {
    Rig rig{subject};
    const TextQueue full = rig.small_queue(WhenFull::block, "m");
    full.publish(bulky("stored"));
    const auto exchange = rig.bus().exchange("events", ExchangeKind::fanout);
    for (const char* name : {"a", "m", "z"}) {
        exchange.bind(name);
    }
    const Confirm held = exchange.publish_async(bulky("held"));
    rig.queue("a").publish("direct");
    expect_holds(rig.queue("a"), {"direct"});
    expect_empty(rig.queue("z"));
    expect_holds(full, {bulky("stored"), bulky("held")});
    held.wait();
    expect_holds(rig.queue("a"), {bulky("held")});
    expect_holds(rig.queue("z"), {bulky("held")});
}

void a_delayed_message_is_routed(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::fanout);
    exchange.bind("a");
    exchange.bind("b");
    exchange.publish("tomorrow", {.delay = 24h});
    exchange.publish("soon", {.delay = 10ms});
    expect_holds(rig.queue("a"), {"soon"});
    expect_holds(rig.queue("b"), {"soon"});
}

void mistaken_declarations_are_refused(const Subject& subject) {
    Rig rig{subject};
    const auto fanout = rig.bus().exchange("events", ExchangeKind::fanout);
    expect_usage_error([&] { std::ignore = rig.bus().exchange("events", ExchangeKind::topic); });
    expect_usage_error([&] { fanout.bind("jobs", {.key = "ignored"}); });
    expect_usage_error([&] { fanout.bind(""); });
    expect_usage_error([&] { rig.bus().exchange("by headers", ExchangeKind::headers).bind("jobs"); });
    expect_refused(unroutable, [&] { fanout.publish("nothing was bound"); });
}

void another_bus_sees_bindings_at_once(const Subject& subject) {
    Rig rig{subject};
    const Bus other = rig.connect();
    const auto mine = rig.bus().exchange("events", ExchangeKind::fanout);
    const auto theirs = other.exchange("events", ExchangeKind::fanout);
    mine.bind("a");
    theirs.publish("to a");
    mine.bind("b");
    theirs.publish("to both");
    mine.unbind("a");
    theirs.publish("to b");
    expect_holds(rig.queue("a"), {"to a", "to both"});
    expect_holds(rig.queue("b"), {"to both", "to b"});
}

void deleting_a_queue_unbinds_it(const Subject& subject) {
    Rig rig{subject};
    const auto exchange = rig.bus().exchange("events", ExchangeKind::fanout);
    exchange.bind("jobs");
    expect(rig.bus().delete_queue("jobs"), "binding made the queue");
    expect_refused(unroutable, [&] { exchange.publish("nowhere to go"); });
}

}  // namespace

std::vector<Case> exchange_cases() {
    using enum Feature;
    constexpr std::string_view topic = "exchanges";
    return {
        MILLRACE_CASE(direct_matches_the_whole_key),
        MILLRACE_CASE(topic_matches_patterns_once_for_each_queue),
        MILLRACE_CASE(fanout_copies_one_envelope),
        MILLRACE_CASE(headers_match_all_or_any),
        MILLRACE_CASE(an_unroutable_message_fails_alone),
        MILLRACE_CASE(a_rejecting_queue_fails_the_whole_fan_out, limits, atomic_send),
        MILLRACE_CASE(a_blocking_queue_holds_the_whole_fan_out, limits, atomic_send),
        MILLRACE_CASE(a_delayed_message_is_routed, delay),
        MILLRACE_CASE(mistaken_declarations_are_refused),
        MILLRACE_CASE(another_bus_sees_bindings_at_once, second_connection),
        MILLRACE_CASE(deleting_a_queue_unbinds_it, inspection),
    };
}

}  // namespace millrace::conformance
