#include "baselines/peers.hpp"
#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

void run(const Settings& settings, BackEnd back_end, Report& report) {
    const Payloads payloads;
    const Comparison result =
        compare(settings, {async_trial(settings, back_end, payloads)}, {sqlite_row_queue(settings, payloads, 1000)});
    report.add({"SQLite, publish_async", result.millrace.front().value, "msg/s", result.fastest_baseline(),
                Target::at_least(3)});
}

const Registration registration{{.name = "sqlite",
                                 .summary = "publish_async against a row a message on SQLite",
                                 .position = 20,
                                 .back_ends = {BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
