// The resident size of a process that publishes to a million streams, and handles each with an object.

#include <fmt/format.h>

#include "cases/streams/parts.hpp"
#include "harness/checked_streams.hpp"
#include "harness/child.hpp"
#include "harness/registry.hpp"
#include "harness/resident.hpp"
#include "harness/scratch.hpp"

namespace bench::streams {
namespace {

constexpr std::uint32_t million = 1'000'000;
constexpr std::uint64_t events_each = 2;

void publish_and_handle(std::span<const std::string> arguments) {
    const Payloads payloads{small_pool};
    CheckedStreams streams{arguments[0], payloads, million};
    streams.subscribe_objects();
    streams.publish_async(events_each * million);
    streams.finish();
    tell_parent(peak_resident_mib());
}

const Registration probe{"million_streams", publish_and_handle};

}  // namespace

void measure_million(const Settings& settings, BackEnd back_end, Report& report) {
    const ScratchDatabase database{settings, back_end};
    Child child{probe_command("million_streams", {database.url()})};
    const double peak_mib = child.read();
    child.finish();
    report.add({fmt::format("{}, a million streams with objects, peak resident", name_of(back_end)),
                peak_mib,
                "MiB",
                {},
                Target::under(256)});
}

}  // namespace bench::streams
