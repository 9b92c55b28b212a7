// Reading one stream from storage that holds 100,000.

#include <fmt/format.h>

#include <atomic>

#include "cases/streams/parts.hpp"
#include "harness/checked_streams.hpp"
#include "harness/scratch.hpp"
#include "harness/trials.hpp"

namespace bench::streams {
namespace {

/// A body whose codec counts its calls.
struct Counted {
    static inline std::atomic<std::uint64_t> decodes{0};

    std::string_view body;
};

}  // namespace
}  // namespace bench::streams

template <>
struct millrace::Codec<bench::streams::Counted> {
    using Counted = bench::streams::Counted;

    static constexpr std::string_view content_type = Codec<std::string_view>::content_type;
    [[maybe_unused]] static std::string_view encode(const Counted& value) { return value.body; }
    static Counted decode(std::string_view body) {
        ++Counted::decodes;
        return {body};
    }
};

namespace bench::streams {
namespace {

constexpr std::uint64_t events_each = 10;
constexpr std::uint64_t stored = events_each * stream_count;

/// It has the last event of all, so its reader goes through the whole of its partition.
constexpr std::uint32_t chosen = stream_count - 1;

void store_events(const std::string& url) {
    const Payloads payloads{small_pool};
    CheckedStreams streams{url, payloads};
    streams.publish_async(stored);
    streams.flush();
}

/// On a new bus, whose cache is empty. Returns milliseconds.
double read_chosen(const std::string& url, const std::string& name) {
    StreamChecklist checklist{stream_count};
    const auto bus = millrace::Bus::connect(url);
    const auto stream = bus.streams<Counted>(provider_name).stream(stream_namespace, stream_key(chosen));
    const auto start = Clock::now();
    auto subscription = stream.subscribe(
        name, [&checklist](const millrace::Event<Counted>& event) { checklist.check_off(event.payload().body); },
        {.from = millrace::Start::first()});
    finish(subscription, events_each);
    const std::chrono::duration<double, std::milli> time = Clock::now() - start;
    checklist.verify(stored, chosen);
    return time.count();
}

}  // namespace

void measure_one_stream(const Settings& settings, BackEnd back_end, Report& report) {
    const ScratchDatabase database{settings, back_end};
    store_events(database.url());
    Counted::decodes = 0;
    std::vector<double> times;
    for (int round = 1; round <= settings.repetitions; ++round) {
        times.push_back(read_chosen(database.url(), fmt::format("reader-{}", round)));
    }
    const std::uint64_t others = Counted::decodes - (events_each * times.size());

    const std::string label = fmt::format("{}, one stream among 100,000", name_of(back_end));
    report.add({label + ", time to read", percentile(times, 0.5), "ms"});
    report.add({label + ", others decoded", static_cast<double>(others), "events", {}, Target::under(1)});
}

}  // namespace bench::streams
