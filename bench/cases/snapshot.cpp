#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "harness/checked_queue.hpp"
#include "harness/latency.hpp"
#include "harness/registry.hpp"
#include "harness/scratch.hpp"

namespace bench {
namespace {

constexpr std::uint64_t max_backlog = 1'000'000;
constexpr double max_database_mib = 32 * 1024;
constexpr std::chrono::milliseconds paced_interval{2};

/// Minutes; or two halves, when the whole is shorter than two minutes.
struct Periods {
    explicit Periods(double minutes)
        : count{std::max<std::size_t>(2, static_cast<std::size_t>(minutes))},
          length{minutes * 60 / static_cast<double>(count)} {}

    [[nodiscard]] std::string name(std::string_view which) const {
        return fmt::format("{} {:.3g} s", which, length.count());
    }

    std::size_t count;
    Seconds length;
};

/// A database with Millrace's schema, in which no row that dies from now on can be vacuumed.
class HeldDatabase {
public:
    explicit HeldDatabase(const Settings& settings) : scratch_{settings, BackEnd::postgres} {
        millrace::Bus::connect(url()).close();
        holder_.execute("SET idle_in_transaction_session_timeout = 0");
        holder_.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
        holder_.execute("SELECT count(*) FROM pg_class");
    }

    [[nodiscard]] const std::string& url() const { return scratch_.url(); }

    /// Asked inside the held transaction, so it also proves that the snapshot is still there.
    double size_mib() {
        return static_cast<double>(holder_.call("SELECT pg_database_size(current_database())").integer(0, 0) >> 20U);
    }

private:
    ScratchDatabase scratch_;
    Postgres holder_{scratch_.url()};
};

/// Publishes as fast as the consumer can follow, so that the rate is that of both and not of a growing backlog.
void saturate(CheckedQueue& queue, Seconds run_time) {
    for (const auto deadline = Clock::now() + run_time; Clock::now() < deadline;) {
        queue.publish_async(1000);
        queue.checklist().wait_for(queue.sent() - std::min(queue.sent(), max_backlog));
    }
}

void measure_throughput(const Settings& settings, const Periods& periods, Report& report) {
    constexpr int size_checks = 12;
    const Payloads payloads;
    HeldDatabase database{settings};
    CheckedQueue queue{database.url(), payloads};
    queue.start_consumer();

    std::vector<double> rates;
    double peak_mib = 0;
    while (rates.size() < periods.count) {
        const auto start = Clock::now();
        const std::uint64_t before = queue.checklist().count();
        for (int check = 0; check < size_checks; ++check) {
            saturate(queue, periods.length / size_checks);
            peak_mib = std::max(peak_mib, database.size_mib());
            if (peak_mib > max_database_mib) {
                throw std::runtime_error{fmt::format("stopped with the database at {} MiB", readable(peak_mib))};
            }
        }
        rates.push_back(rate_since(start, queue.checklist().count() - before));
        progress(fmt::format("  period {:<3} {:>11} msg/s  database {} MiB", rates.size(), readable(rates.back()),
                             readable(database.size_mib())));
    }
    queue.finish();
    report.add({"Snapshot held, saturated, " + periods.name("last"), rates.back(), "msg/s",
                Figure{periods.name("the first"), rates.front()}, Target::at_least(0.8)});
    report.add({"Snapshot held, saturated, largest database", peak_mib, "MiB"});
}

void measure_latency(const Settings& settings, const Periods& periods, Report& report) {
    HeldDatabase database{settings};
    const auto each = static_cast<std::ptrdiff_t>(periods.length / paced_interval);
    const auto latencies =
        millrace_latencies(database.url(), {static_cast<std::size_t>(each) * periods.count, paced_interval});
    const auto add = [&](std::string_view label, double fraction, Target target) {
        report.add(
            {fmt::format("Snapshot held, 500 msg/s, {}, {}", periods.name("last"), label),
             percentile({latencies.end() - each, latencies.end()}, fraction), "us",
             Figure{periods.name("the first"), percentile({latencies.begin(), latencies.begin() + each}, fraction)},
             target});
    };
    add("p50", 0.5, Target::at_most(1.25));
    add("p99", 0.99, {});
    report.add({"Snapshot held, 500 msg/s, final database", database.size_mib(), "MiB"});
}

const Registration throughput{{.name = "snapshot-rate",
                               .summary = "saturated throughput with a snapshot held for --minutes",
                               .position = 50,
                               .by_default = false,
                               .back_ends = {BackEnd::postgres},
                               .run = [](const Settings& settings, BackEnd, Report& report) {
                                   measure_throughput(settings, Periods{settings.snapshot_minutes}, report);
                               }}};

const Registration latency{{.name = "snapshot-latency",
                            .summary = "latency at 500 messages a second with a snapshot held for --minutes",
                            .position = 51,
                            .by_default = false,
                            .back_ends = {BackEnd::postgres},
                            .run = [](const Settings& settings, BackEnd, Report& report) {
                                measure_latency(settings, Periods{settings.snapshot_minutes}, report);
                            }}};

}  // namespace
}  // namespace bench
