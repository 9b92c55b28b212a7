#include "testing/conformance/journal.hpp"

#include <map>

namespace millrace::conformance {
namespace {

Events wait_for_size(std::mutex& mutex, const Events& events, std::size_t count, Where where) {
    eventually(
        show(count) + " events come",
        [&] {
            const std::lock_guard lock{mutex};
            return events.size() >= count;
        },
        where);
    const std::lock_guard lock{mutex};
    return events;
}

}  // namespace

void Journal::add(const RawEvent& event) {
    const std::lock_guard lock{mutex_};
    events_.push_back(event);
    if (ids_.insert(event.id()).second) {
        distinct_.push_back(event);
    }
}

std::function<void(const TextEvent&)> Journal::handler() {
    return [this](const TextEvent& event) { add(event); };
}

std::function<void(const TextEvent&, std::stop_token)> Journal::endless_handler() {
    return [this](const TextEvent& event, const std::stop_token& stop) {
        add(event);
        wait_for_stop(stop);
    };
}

Events Journal::wait_for(std::size_t count, Where where) const { return wait_for_size(mutex_, events_, count, where); }

Events Journal::wait_for_distinct(std::size_t count, Where where) const {
    return wait_for_size(mutex_, distinct_, count, where);
}

Events Journal::events() const { return wait_for(0); }

TextStreams provider(const Bus& bus, std::uint32_t partitions) {
    return bus.streams("events", {.partitions = partitions});
}

Subscription follow(const TextStreams& streams, std::string_view name, std::function<void(const TextEvent&)> handler,
                    const SubscribeOptions& options) {
    return streams.subscribe(Selector::all(), name, std::move(handler), options);
}

void publish_numbers(const TextStreams& streams, std::size_t keys, std::size_t first, std::size_t end) {
    std::vector<Confirm> confirms;
    for (std::size_t number = first; number < end; ++number) {
        for (const std::string& key : numbered(keys)) {
            confirms.push_back(streams.stream("device", key).publish_async(std::to_string(number)));
        }
    }
    for (const Confirm& confirm : confirms) {
        confirm.wait();
    }
}

void expect_numbers(const Events& events, std::size_t keys, std::size_t end, Where where) {
    std::map<std::string, Texts> by_key;
    for (const RawEvent& event : events) {
        by_key[std::string{event.key()}].emplace_back(event.body());
    }
    expect_equal(by_key.size(), keys, where);
    for (const auto& entry : by_key) {
        expect_equal(entry.second, numbered(end), where);
    }
}

Texts bodies(const Events& events) {
    Texts texts;
    for (const RawEvent& event : events) {
        texts.emplace_back(event.body());
    }
    return texts;
}

Texts positions(const Events& events) {
    Texts texts;
    for (const RawEvent& event : events) {
        texts.push_back(event.position().to_string());
    }
    return texts;
}

void finish(Subscription& subscription, Where where) {
    expect(subscription.drain(patience), "the subscription drains", where);
}

void wait_until_idle(const Subscription& subscription, Where where) {
    eventually("the subscription is idle", [&] { return subscription.stats().idle > Duration::zero(); }, where);
}

}  // namespace millrace::conformance
