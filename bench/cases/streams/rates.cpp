// The rates of streams and ordered queues, beside a plain queue's and each other's.

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "cases/streams/parts.hpp"
#include "cases/streams/runs.hpp"
#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"

namespace bench::streams {
namespace {

/// With so many contenders, each run is this many times shorter than in other cases.
constexpr int shortening = 3;

std::vector<Trial> trials_of(Runs& runs) {
    return {{"queue", async_trial(runs.settings, runs.back_end, runs.payloads).run},
            {"subscriber", [&runs](Seconds time) { return runs.one_subscriber(time); }},
            {"objects", [&runs](Seconds time) { return runs.handler_objects(time); }},
            {"groups", [&runs](Seconds time) { return runs.many_groups(time); }},
            {"replay", [&runs](Seconds time) { return runs.replay(time); }},
            {"stalled", [&runs](Seconds time) { return runs.beside_stalled(time); }},
            {"ordered-1", [&runs](Seconds time) { return runs.ordered_queue(time, 1); }},
            {"ordered-8", [&runs](Seconds time) { return runs.ordered_queue(time, 8); }}};
}

/// Finds a trial or a figure.
template <class T>
const T& named(const std::vector<T>& all, std::string_view name) {
    const auto found = std::ranges::find(all, name, &T::name);
    if (found == all.end()) {
        throw std::runtime_error{fmt::format("there is no run named {}", name)};
    }
    return *found;
}

/// One run alone, for a profile.
void run_alone(std::span<const std::string> arguments) {
    if (arguments.size() < 2) {
        throw std::runtime_error{"usage: --probe streams RUN SECONDS [POSTGRES_URL]"};
    }
    const Settings settings{.url = arguments.size() > 2 ? arguments[2] : ""};
    const Payloads payloads;
    Runs runs{settings, settings.url.empty() ? BackEnd::sqlite : BackEnd::postgres, payloads};
    const double rate = named(trials_of(runs), arguments[0]).run(Seconds{std::stod(arguments[1])});
    progress(readable(rate) + " msg/s");
}

const Registration probe{"streams", run_alone};

}  // namespace

void measure_rates(const Settings& settings, BackEnd back_end, Report& report) {
    Settings shorter = settings;
    shorter.run_time /= settings.quick ? 1 : shortening;
    const Payloads payloads;
    Runs runs{shorter, back_end, payloads};
    const std::vector<Figure> rates = compare(shorter, trials_of(runs)).millrace;

    const auto label = [back_end](std::string_view text) { return fmt::format("{}, {}", name_of(back_end), text); };
    const auto add = [&](std::string_view text, std::string_view run, const Figure& baseline, Target target) {
        report.add({label(text), named(rates, run).value, "msg/s", baseline, target});
    };
    const Figure queue{"a plain queue", named(rates, "queue").value};
    const Figure live{"one subscriber", named(rates, "subscriber").value};
    add("one subscriber to 100,000 streams", "subscriber", queue, Target::at_least(0.9));
    add("the same, an object for each stream", "objects", queue, {});
    add("eight groups, deliveries", "groups", live, Target::at_least(5));
    report.add({label("eight groups, reads of each event"),
                percentile(runs.reads_per_event, 0.5),
                "reads",
                {},
                Target::under(1.1)});
    add("replay from storage", "replay", live, Target::at_least(2));
    add("beside a stalled subscriber", "stalled", live, Target::at_least(0.9));
    add("ordered queue, concurrency 1", "ordered-1", queue, {});
    add("ordered queue, concurrency 8", "ordered-8", queue, {});
}

}  // namespace bench::streams
