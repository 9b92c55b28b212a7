#include "cases/streams/runs.hpp"

#include "harness/checked_streams.hpp"
#include "harness/scratch.hpp"
#include "harness/trials.hpp"

namespace bench::streams {
namespace {

constexpr std::uint64_t between_clock_reads = 256;

/// Returns when it began.
Clock::time_point publish_for(Seconds run_time, CheckedStreams& streams) {
    const auto start = Clock::now();
    while (Clock::now() < start + run_time) {
        streams.publish_async(between_clock_reads);
    }
    streams.flush();
    return start;
}

double live_rate(Seconds run_time, CheckedStreams& streams, CheckedStreams::Group& group) {
    wait_until_idle(group.subscription.value());
    const auto start = publish_for(run_time, streams);
    group.finish(streams.sent());
    return rate_since(start, streams.sent());
}

}  // namespace

double Runs::one_subscriber(Seconds run_time) const {
    const ScratchDatabase database{settings, back_end};
    CheckedStreams streams{database.url(), payloads};
    return live_rate(run_time, streams, streams.subscribe());
}

double Runs::handler_objects(Seconds run_time) const {
    const ScratchDatabase database{settings, back_end};
    CheckedStreams streams{database.url(), payloads};
    return live_rate(run_time, streams, streams.subscribe_objects());
}

double Runs::many_groups(Seconds run_time) {
    const ScratchDatabase database{settings, back_end};
    CheckedStreams streams{database.url(), payloads};
    for (int group = 0; group < groups; ++group) {
        wait_until_idle(streams.subscribe().subscription.value());
    }
    const auto start = publish_for(run_time, streams);
    streams.finish();
    const double rate = rate_since(start, streams.sent()) * groups;
    reads_per_event.push_back(static_cast<double>(streams.events_read()) / static_cast<double>(streams.sent()));
    return rate;
}

double Runs::replay(Seconds run_time) const {
    const ScratchDatabase database{settings, back_end};
    const std::uint64_t stored = [&] {
        CheckedStreams writer{database.url(), payloads};
        publish_for(run_time, writer);
        return writer.sent();
    }();
    CheckedStreams reader{database.url(), payloads};
    const auto start = Clock::now();
    reader.subscribe().finish(stored);
    return rate_since(start, stored);
}

double Runs::beside_stalled(Seconds run_time) const {
    const ScratchDatabase database{settings, back_end};
    CheckedStreams streams{database.url(), payloads};
    std::promise<void> release;  // If the run fails, destroying it lets the handler go.
    CheckedStreams::Group& stalled = streams.subscribe_stalled(release.get_future());
    wait_until_idle(stalled.subscription.value());
    const double rate = live_rate(run_time, streams, streams.subscribe());
    release.set_value();
    stalled.finish(streams.sent());
    return rate;
}

double Runs::ordered_queue(Seconds run_time, std::uint32_t concurrency) const {
    const ScratchDatabase database{settings, back_end};
    StreamChecklist checklist{stream_count};
    const auto bus = millrace::Bus::connect(database.url());
    const auto queue = bus.ordered_queue<std::string_view>(provider_name);
    auto workers = queue.consume(
        [&checklist](const millrace::Message<std::string_view>& message) { checklist.check_off(message.payload()); },
        {.concurrency = concurrency});
    wait_until_idle(workers);

    std::string buffer;
    std::uint32_t sent = 0;
    const auto start = Clock::now();
    for (; sent % between_clock_reads != 0 || Clock::now() < start + run_time; ++sent) {
        queue.publish_async(payloads.body(sent, buffer), {.key = stream_key(sent % stream_count)}).detach();
    }
    bus.flush();
    finish(workers, sent);
    checklist.verify(sent);
    return rate_since(start, sent);
}

}  // namespace bench::streams
