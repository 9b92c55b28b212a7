#include "cases/streams/parts.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

void run(const Settings& settings, BackEnd back_end, Report& report) {
    streams::measure_rates(settings, back_end, report);
    streams::measure_million(settings, back_end, report);
    streams::measure_one_stream(settings, back_end, report);
}

const Registration registration{{.name = "streams",
                                 .summary = "subscribers to 100,000 streams, replay, memory, and ordered queues",
                                 .position = 85,
                                 .back_ends = {BackEnd::postgres, BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
