#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "harness/checked_queue.hpp"
#include "harness/child.hpp"
#include "harness/registry.hpp"
#include "harness/resident.hpp"
#include "harness/scratch.hpp"

namespace bench {
namespace {

void publish_then_consume(std::span<const std::string> arguments) {
    const Payloads payloads{small_pool};
    CheckedQueue queue{arguments[0], payloads};
    const auto start = Clock::now();
    queue.publish_async(std::stoull(arguments[1]));
    queue.finish();
    tell_parent(rate_since(start, queue.sent()));
    tell_parent(peak_resident_mib());
}

void run(const Settings& settings, BackEnd back_end, Report& report) {
    double peak_mib = 0;
    const auto trial = [&](std::uint64_t messages) {
        return Trial{fmt::format("backlog of {}", fmt::group_digits(messages)), [&, messages](Seconds) {
                         const ScratchDatabase database{settings, back_end};
                         Child child{probe_command("backlog", {database.url(), std::to_string(messages)})};
                         const double rate = child.read();
                         peak_mib = std::max(peak_mib, child.read());
                         child.finish();
                         return rate;
                     }};
    };
    const std::uint64_t messages = settings.quick ? 1'000'000 : 10'000'000;
    const auto rates = compare(settings, {trial(messages), trial(messages / 10)}).millrace;

    const std::string label = fmt::format("{}, {}", name_of(back_end), rates[0].name);
    report.add({label, rates[0].value, "msg/s", rates[1], Target::at_least(0.9)});
    report.add({label + ", peak resident", peak_mib, "MiB", {}, Target::under(128)});
}

const Registration probe{"backlog", publish_then_consume};
const Registration registration{{.name = "backlog",
                                 .summary = "rate and resident memory with a backlog of 10 million",
                                 .position = 70,
                                 .back_ends = {BackEnd::postgres, BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
