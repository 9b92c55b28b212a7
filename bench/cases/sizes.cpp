#include <fmt/format.h>

#include <array>

#include "baselines/peers.hpp"
#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

struct Size {
    const char* name;
    PayloadShape shape;
    std::size_t batch_size;  ///< for the baselines
};

constexpr std::array sizes{
    Size{"16 B", {16, Content::orders}, 5000},
    Size{"4 KiB, compressible", {4096, Content::orders}, 1000},
    Size{"4 KiB, random", {4096, Content::random}, 1000},
    Size{"1 MiB, compressible", {1U << 20U, Content::orders}, 4},
    Size{"1 MiB, random", {1U << 20U, Content::random}, 4},
};

void run(const Settings& settings, BackEnd back_end, Report& report) {
    for (const Size& size : sizes) {
        progress(fmt::format("  {}", size.name));
        const Payloads payloads{size.shape};
        const auto baselines = back_end == BackEnd::postgres
                                   ? postgres_peers(settings, payloads, {size.batch_size})
                                   : std::vector<Sweep>{sqlite_row_queue(settings, payloads, size.batch_size)};
        const Comparison result = compare(settings, {async_trial(settings, back_end, payloads)}, baselines);
        report.add({fmt::format("{}, {}", name_of(back_end), size.name), result.millrace.front().value, "msg/s",
                    result.fastest_baseline()});
    }
}

const Registration registration{{.name = "sizes",
                                 .summary = "bodies of 16 B, 4 KiB and 1 MiB against the fastest baseline",
                                 .position = 90,
                                 .by_default = false,
                                 .back_ends = {BackEnd::postgres, BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
