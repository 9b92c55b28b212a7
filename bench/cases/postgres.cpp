#include <algorithm>

#include "baselines/peers.hpp"
#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

void run(const Settings& settings, BackEnd back_end, Report& report) {
    using Sizes = std::vector<std::size_t>;
    const Payloads payloads;
    const Sizes batch_sizes = settings.quick ? Sizes{5000} : Sizes{100, 1000, 5000, 20'000};
    std::vector<Sweep> sweeps = postgres_peers(settings, payloads, batch_sizes);
    std::ranges::move(postgres_peers_with_lz4(settings, payloads, batch_sizes), std::back_inserter(sweeps));
    const Comparison result = compare(settings, {async_trial(settings, back_end, payloads)}, sweeps);

    const double rate = result.millrace.front().value;
    const std::optional<Figure> fastest = result.fastest_baseline();
    report.add({"PostgreSQL, publish_async", rate, "msg/s", fastest, Target::at_least(3)});
    for (const Figure& peer : result.baselines) {
        if (!fastest || peer.name != fastest->name) {
            report.add({"  against another peer", rate, "msg/s", peer});
        }
    }
}

const Registration registration{{.name = "postgres",
                                 .summary = "publish_async against the peers on PostgreSQL",
                                 .position = 10,
                                 .back_ends = {BackEnd::postgres},
                                 .run = run}};

}  // namespace
}  // namespace bench
