// The contract of Partitions, and the subscriptions that rest on it.

#include <atomic>

#include "testing/conformance/journal.hpp"

namespace millrace::conformance {
namespace {

constexpr std::string_view log_name = "jobs";

/// Stores a bulky frame of three messages for each label.
Partitions& filled_log(const Rig& rig, std::size_t frames) {
    const TextQueue queue = rig.queue(log_name);
    for (const std::string& label : numbered(frames)) {
        queue.publish_batch(Texts{bulky(label), "second", "third"});
    }
    expect(rig.transport().partitions() != nullptr, "a rewindable transport has partitions");
    return *rig.transport().partitions();
}

/// Reads to the end, in steps of `max_bytes`. A gap is shown as one "gap" for each number.
Texts read_all(Partitions& log, std::uint64_t from, std::size_t max_bytes) {
    Texts texts;
    while (true) {
        const auto blocks = log.read(log_name, from, max_bytes, deadline());
        if (blocks.empty()) {
            return texts;
        }
        for (const auto& block : blocks) {
            expect(block->first <= from && from < block->end, "a block holds the number after the last");
            for (; from < block->end; ++from) {
                const auto index = static_cast<std::uint32_t>(from - block->first);
                texts.emplace_back(block->frame ? block->frame->message(index).body().substr(0, 2) : "gap");
            }
        }
    }
}

void a_log_is_read_from_any_number_without_holes(const Subject& subject) {
    Rig rig{subject};
    Partitions& log = filled_log(rig, 3);
    const Partitions::Bounds bounds = log.bounds(log_name, deadline());
    expect_equal(bounds.next - bounds.first, 9);
    expect_at_least(bounds.bytes, 1);
    const Texts all{"0.", "se", "th", "1.", "se", "th", "2.", "se", "th"};
    for (std::size_t skipped = 0; skipped <= all.size(); ++skipped) {
        const Texts rest{all.begin() + static_cast<std::ptrdiff_t>(skipped), all.end()};
        expect_equal(read_all(log, bounds.first + skipped, 1), rest);
        expect_equal(read_all(log, bounds.first + skipped, 1U << 20U), rest);
    }
    expect_equal(log.read(log_name, bounds.first, 1, deadline()).size(), 1);
}

void a_log_is_searched_by_time_and_by_size(const Subject& subject) {
    Rig rig{subject};
    Partitions& log = filled_log(rig, 4);
    const Partitions::Bounds bounds = log.bounds(log_name, deadline());
    std::optional<Timestamp> last;
    for (std::uint64_t sequence = bounds.first; sequence < bounds.next; ++sequence) {
        const std::optional<Timestamp> time = log.time_of(log_name, sequence, deadline());
        expect(time.has_value() && time >= last, "each event has a time, and none is before the last");
        if (std::exchange(last, time) != time) {
            expect_equal(log.seek_time(log_name, *time, deadline()), sequence);
        }
    }
    expect(!log.time_of(log_name, bounds.next, deadline()), "an event that is not there has no time");
    expect_equal(log.seek_time(log_name, *last + 1ms, deadline()), bounds.next);
    expect_equal(log.seek_bytes(log_name, bounds.bytes, deadline()), bounds.first);
    expect_equal(log.seek_bytes(log_name, 0, deadline()), bounds.next);
    const std::uint64_t middle = log.seek_bytes(log_name, bounds.bytes / 2, deadline());
    expect(bounds.first < middle && middle < bounds.next, "half the bytes begin between the bounds");
}

void trimming_spares_later_events_and_reuses_no_number(const Subject& subject) {
    Rig rig{subject};
    Partitions& log = filled_log(rig, 3);
    const Partitions::Bounds before = log.bounds(log_name, deadline());
    log.trim(log_name, before.first + 4, deadline());
    expect_at_least(before.first + 4, log.bounds(log_name, deadline()).first);
    expect_equal(read_all(log, before.first + 4, 1), {"se", "th", "2.", "se", "th"});
    expect_equal(read_all(log, before.first, 1).size(), 9);
    log.trim(log_name, before.next, deadline());
    rig.queue(log_name).publish("new");
    expect_equal(read_all(log, before.next, 1), {"ne"});
}

void a_watcher_hears_of_new_events(const Subject& subject) {
    Rig rig{subject};
    const auto wakes = std::make_shared<std::atomic<int>>(0);
    const auto watching = filled_log(rig, 1).watch(log_name, [wakes] { ++*wakes; }, deadline());
    for (const std::string& body : numbered(3)) {
        const int before = *wakes;
        rig.queue(log_name).publish(body);
        eventually("the watcher is woken", [&] { return *wakes > before; });
    }
}

Events read_from(const TextStreams& streams, const Start& start, std::size_t count) {
    Journal journal;
    Subscription subscription = follow(streams, {}, journal.handler(), {.from = start});
    journal.wait_for(count);
    wait_until_idle(subscription);
    finish(subscription);
    return journal.events();
}

void a_subscription_begins_where_it_asks_to(const Subject& subject) {
    Rig rig{subject, {.stream_cache_bytes = 1}};
    const TextStreams streams = provider(rig.bus(), 1);
    publish_numbers(streams, 1, 0, 4);
    const Events all = read_from(streams, Start::first(), 4);
    expect_equal(bodies(all), numbered(4));
    expect_equal(positions(read_from(streams, Start::at(all[2].position()), 2)), positions({all[2], all[3]}));
    expect_equal(bodies(read_from(streams, Start::after(all[2].position()), 1)), {"3"});
    expect_equal(bodies(read_from(streams, Start::last(1h), 4)), numbered(4));
    expect_equal(bodies(read_from(streams, Start::next(), 0)), {});
}

void a_replay_joins_the_live_flow(const Subject& subject) {
    Rig rig{subject, {.stream_cache_bytes = 4096}};
    const TextStreams streams = provider(rig.bus());
    publish_numbers(streams, 4, 0, 200);
    Journal journal;
    Subscription subscription = follow(streams, {}, journal.handler());
    for (std::size_t first = 200; first < 400; first += 20) {
        publish_numbers(streams, 4, first, first + 20);
    }
    journal.wait_for(1600);
    finish(subscription);
    expect_numbers(journal.events(), 4, 400);
}

void a_running_subscription_can_be_sent_back(const Subject& subject) {
    Rig rig{subject};
    const TextStreams streams = provider(rig.bus(), 1);
    publish_numbers(streams, 1, 0, 3);
    Journal journal;
    const Subscription subscription = follow(streams, "reader", journal.handler());
    streams.seek("reader", Start::after(journal.wait_for(3).front().position()));
    expect_equal(bodies(journal.wait_for(5)), {"0", "1", "2", "1", "2"});
}

}  // namespace

std::vector<Case> rewinding_cases() {
    using enum Feature;
    constexpr std::string_view topic = "rewinding";
    return {
        MILLRACE_CASE(a_log_is_read_from_any_number_without_holes, rewind),
        MILLRACE_CASE(a_log_is_searched_by_time_and_by_size, rewind),
        MILLRACE_CASE(trimming_spares_later_events_and_reuses_no_number, rewind),
        MILLRACE_CASE(a_watcher_hears_of_new_events, rewind),
        MILLRACE_CASE(a_subscription_begins_where_it_asks_to, rewind),
        MILLRACE_CASE(a_replay_joins_the_live_flow, rewind),
        MILLRACE_CASE(a_running_subscription_can_be_sent_back, rewind),
    };
}

}  // namespace millrace::conformance
