// The ways to publish, their limits, and what becomes of a failure.

#include <atomic>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

using enum Refused::Reason;

void every_form_keeps_the_order_of_calls(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    const Confirm first = queue.publish_async("0");
    queue.publish("1");
    expect(first.ready(), "an earlier publish is confirmed no later");
    first.wait();
    const std::optional<Confirm> tried = queue.try_publish("2");
    expect(tried.has_value(), "an idle bus has room");
    queue.publish_batch(Texts{"3", "4"});
    queue.publish_batch(Texts{});
    queue.publish_async("5", {.key = "k"}).wait();
    tried->wait();
    expect_holds(queue, numbered(6));
}

void each_callback_is_called_once(const Subject& subject) {
    std::atomic<int> confirmed = 0;
    std::atomic<int> failed = 0;
    const auto count = [&](const std::exception_ptr& failure) { ++(failure ? failed : confirmed); };
    {
        const Rig rig{subject};
        const TextQueue queue = rig.queue();
        for (const std::string& body : numbered(300)) {
            queue.publish_async(body).then(count);
        }
        const Confirm late = queue.publish_async("300");
        late.wait();
        late.then(count);
        eventually("every callback is called", [&] { return confirmed + failed >= 301; });
        expect_holds(queue, numbered(301));
    }
    expect_equal(confirmed.load(), 301);
    expect_equal(failed.load(), 0);
}

void flush_waits_for_earlier_publishes(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    std::vector<Confirm> confirms;
    for (const std::string& body : numbered(2000)) {
        confirms.push_back(queue.publish_async(body));
    }
    rig.bus().flush();
    for (const Confirm& confirm : confirms) {
        expect(confirm.ready(), "each confirm is ready after a flush");
    }
    expect_holds(queue, numbered(2000));
}

void a_batch_may_exceed_the_outstanding_limits(const Subject& subject) {
    const Rig rig{subject, {.publishing = {.max_outstanding_messages = 10}}};
    rig.queue().publish_batch(numbered(100));
    expect_holds(rig.queue(), numbered(100));
}

void a_large_message_is_refused_up_front(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    const std::string over(PublishLimits{}.max_message_bytes + 1, 'x');
    expect_refused(too_large, [&] { queue.publish(over); });
    expect_refused(too_large, [&] { queue.publish_async(over).detach(); });
    expect_refused(too_large, [&] { std::ignore = queue.try_publish(over); });
    expect_refused(too_large, [&] { queue.publish("small", {.key = over}); });
    rig.bus().flush();
    expect_empty(queue);
}

/// Keeps publishes unconfirmed behind a full queue, and expects that only `allowed` are taken.
void expect_outstanding(const Subject& subject, const PublishLimits& limits, std::size_t allowed) {
    const Rig rig{subject, {.publishing = limits}};
    const TextQueue queue = rig.small_queue(WhenFull::block);
    Texts sent{bulky("stored")};
    queue.publish(sent.front());
    for (const std::string& label : numbered(allowed)) {
        expect(queue.try_publish(sent.emplace_back(bulky(label))).has_value(), "there is room below the limit");
    }
    expect(!queue.try_publish(bulky("over")), "there is none at the limit");
    expect_holds(queue, sent);
    expect(queue.try_publish("again").has_value(), "confirms make room");
}

void outstanding_messages_are_limited(const Subject& subject) {
    expect_outstanding(subject, {.max_outstanding_messages = 3}, 3);
}

void outstanding_bytes_are_limited(const Subject& subject) {
    expect_outstanding(subject, {.max_outstanding_bytes = 2 * bulky("").size()}, 2);
}

void a_pause_refuses_users_but_not_handlers(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    const TextQueue next = rig.queue("next");
    const Confirm accepted = queue.publish_async("before");
    rig.bus().pause_publishing();
    expect_refused(paused, [&] { queue.publish("during"); });
    expect_refused(paused, [&] { queue.publish_async("during").detach(); });
    expect(!queue.try_publish("during"), "try_publish returns nothing in a pause");
    accepted.wait();
    const Consumer consumer = queue.consume([&](const Text& message) { next.publish(message.payload()); });
    expect_holds(next, {"before"});
    rig.bus().resume_publishing();
    queue.publish("after");
    expect_holds(next, {"after"});
}

void an_overlooked_failure_surfaces_once(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::reject);
    queue.publish(bulky("stored"));
    queue.publish_async(bulky("overlooked")).detach();
    expect_refused(queue_full, [&] { rig.bus().flush(); });
    rig.bus().flush();
    queue.publish_async(bulky("overlooked")).detach();
    expect_refused(queue_full, [&] { rig.bus().close(); });
}

void a_failure_that_was_seen_does_not_surface(const Subject& subject) {
    std::atomic<bool> called_back = false;
    Rig rig{subject};
    const TextQueue queue = rig.small_queue(WhenFull::reject);
    queue.publish(bulky("stored"));
    expect_refused(queue_full, [&] { queue.publish(bulky("blocking")); });
    expect_refused(queue_full, [&] { queue.publish_async(bulky("awaited")).wait(); });
    expect_refused(queue_full, [&] { queue.publish_batch(Texts{bulky("a"), bulky("b")}); });
    queue.publish_async(bulky("called back")).then([&](const std::exception_ptr& failure) {
        called_back = failure != nullptr;
    });
    rig.bus().flush();
    eventually("the callback gets the failure", [&] { return called_back.load(); });
}

void a_closed_bus_refuses(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    const Confirm pending = queue.publish_async("last");
    expect(rig.bus().close(), "an idle bus closes cleanly");
    pending.wait();
    expect_refused(closed, [&] { queue.publish("late"); });
    expect_usage_error([&] { std::ignore = queue.pull(); });
    expect_usage_error([&] { std::ignore = rig.queue(); });
    expect(rig.bus().close(), "closing again does no harm");
}

void messages_outlive_their_bus(const Subject& subject) {
    Rig rig{subject};
    const TextQueue queue = rig.queue();
    queue.publish("taken");
    take_one(queue);
    for (const std::string& body : numbered(100)) {
        queue.publish_async(body).detach();
    }
    rig.bus().close();
    const Bus later = rig.connect();
    expect_holds(later.queue("jobs"), numbered(100));
}

}  // namespace

std::vector<Case> publishing_cases() {
    using enum Feature;
    constexpr std::string_view topic = "publishing";
    return {
        MILLRACE_CASE(every_form_keeps_the_order_of_calls),
        MILLRACE_CASE(each_callback_is_called_once),
        MILLRACE_CASE(flush_waits_for_earlier_publishes),
        MILLRACE_CASE(a_batch_may_exceed_the_outstanding_limits),
        MILLRACE_CASE(a_large_message_is_refused_up_front),
        MILLRACE_CASE(outstanding_messages_are_limited, limits),
        MILLRACE_CASE(outstanding_bytes_are_limited, limits),
        MILLRACE_CASE(a_pause_refuses_users_but_not_handlers),
        MILLRACE_CASE(an_overlooked_failure_surfaces_once, limits),
        MILLRACE_CASE(a_failure_that_was_seen_does_not_surface, limits),
        MILLRACE_CASE(a_closed_bus_refuses),
        MILLRACE_CASE(messages_outlive_their_bus, second_connection),
    };
}

}  // namespace millrace::conformance
