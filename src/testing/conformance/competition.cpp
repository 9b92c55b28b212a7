// Many workers on one queue.

#include <algorithm>
#include <future>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

constexpr std::uint32_t workers = 40;

/// Has a thread publish through each handle and two consumers read through it.
void expect_each_once(const std::vector<TextQueue>& handles) {
    constexpr std::size_t each = 1500;
    const Texts all = numbered(each * handles.size());
    Inbox inbox;
    std::vector<Consumer> consumers;
    std::vector<std::future<void>> publishers;
    for (const TextQueue& queue : handles) {
        consumers.push_back(queue.consume(inbox.handler(), {.concurrency = 3}));
        consumers.push_back(queue.consume(inbox.handler(), {.max_prefetch = 50}));
        const auto share = std::span{all}.subspan(publishers.size() * each, each);
        publishers.push_back(std::async(std::launch::async, [&queue, share] {
            for (std::size_t first = 0; first < each; first += 50) {
                queue.publish_batch(share.subspan(first, 50));
            }
        }));
    }
    for (std::future<void>& publisher : publishers) {
        publisher.get();
    }
    inbox.wait_for(all.size());
    std::uint64_t accepted = 0;
    for (Consumer& consumer : consumers) {
        accepted += finish(consumer).accepted;
    }
    expect_equal(sorted(bodies(inbox.messages())), sorted(all));
    expect_equal(accepted, all.size());
    expect_empty(handles.front());
}

void consumers_of_one_bus_get_each_message_once(const Subject& subject) {
    const Rig rig{subject};
    expect_each_once({rig.queue(), rig.queue(), rig.queue()});
}

void consumers_of_several_buses_get_each_message_once(const Subject& subject) {
    const Rig rig{subject};
    const Bus second = rig.connect();
    const Bus third = rig.connect();
    expect_each_once({rig.queue(), second.queue("jobs"), third.queue("jobs")});
}

void consumers_come_and_go_without_repeats(const Subject& subject) {
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    Inbox inbox;
    Consumer consumer = queue.consume(inbox.handler());
    const Texts all = numbered(2000);
    for (std::size_t first = 0; first < all.size(); first += 200) {
        queue.publish_batch(std::span{all}.subspan(first, 200));
        inbox.wait_for(first + 1);
        consumer = queue.consume(inbox.handler(), {.concurrency = 2});
    }
    inbox.wait_for(all.size());
    finish(consumer);
    expect_equal(sorted(bodies(inbox.messages())), sorted(all));
}

/// Fast jobs first teach the workers to prefetch. Then a clump of slow ones must occupy all workers but one, and the
/// fast ones behind them must all finish, while no slow one has.
void expect_fair(const Subject& subject, std::uint32_t concurrency) {
    constexpr std::size_t fast_jobs = 2000;
    const Rig rig{subject};
    const TextQueue queue = rig.queue();
    Gate slow;
    Inbox fast;
    const std::function<void(const Text&)> handler = [&](const Text& message) {
        message.payload() == "slow" ? slow.pass() : fast.add(message);
    };
    std::vector<Consumer> consumers;
    while (consumers.size() * concurrency < workers) {
        consumers.push_back(queue.consume(handler, {.concurrency = concurrency}));
    }
    Texts jobs = numbered(fast_jobs);
    jobs.insert(jobs.begin() + (fast_jobs / 2), workers - 1, "slow");
    queue.publish_batch(jobs);
    slow.wait_for_arrivals(workers - 1);
    fast.wait_for(fast_jobs);
    slow.open();
    std::ranges::for_each(consumers, &Consumer::stop);
    std::uint64_t accepted = 0;
    for (Consumer& consumer : consumers) {
        accepted += finish(consumer).accepted;
    }
    expect_equal(accepted, jobs.size());
    expect_equal(sorted(bodies(fast.messages())), sorted(numbered(fast_jobs)));
}

void slow_and_fast_jobs_share_forty_consumers(const Subject& subject) { expect_fair(subject, 1); }
void slow_and_fast_jobs_share_four_consumers_of_ten(const Subject& subject) { expect_fair(subject, 10); }

}  // namespace

std::vector<Case> competition_cases() {
    using enum Feature;
    constexpr std::string_view topic = "competition";
    return {
        MILLRACE_CASE(consumers_of_one_bus_get_each_message_once),
        MILLRACE_CASE(consumers_of_several_buses_get_each_message_once, second_connection),
        MILLRACE_CASE(consumers_come_and_go_without_repeats, renewal),
        MILLRACE_CASE(slow_and_fast_jobs_share_forty_consumers, renewal),
        MILLRACE_CASE(slow_and_fast_jobs_share_four_consumers_of_ten, renewal),
    };
}

}  // namespace millrace::conformance
