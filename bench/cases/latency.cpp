#include "harness/latency.hpp"

#include "harness/registry.hpp"
#include "harness/scratch.hpp"
#include "harness/trials.hpp"

namespace bench {
namespace {

constexpr std::chrono::milliseconds idle_gap{20};
constexpr std::size_t warm_up_messages = 10;

void bare_receiver(std::span<const std::string> arguments) {
    Arrivals arrivals{arguments};
    Postgres database{arrivals.url()};
    database.execute("LISTEN messages");
    Arrivals::announce_ready();
    for (std::int64_t last_id = 0; !arrivals.complete();) {
        database.await_notification();
        const auto rows =
            database.call("SELECT id, body FROM messages WHERE id > $1 ORDER BY id", {Postgres::int8(last_id)});
        for (int row = 0; row < rows.rows(); ++row) {
            arrivals.record(rows.bytes(row, 1));
            last_id = rows.integer(row, 0);
        }
    }
    arrivals.report();
}

std::vector<double> bare_latencies(const std::string& url, Pace pace) {
    Postgres database{url};
    database.execute("CREATE TABLE messages (id bigserial PRIMARY KEY, body bytea NOT NULL)");
    return measure_latencies("bare-receiver", url, pace, [&](std::string_view body) {
        database.call("WITH added AS (INSERT INTO messages (body) VALUES ($1)) SELECT pg_notify('messages', '')",
                      {body});
    });
}

void run(const Settings& settings, BackEnd back_end, Report& report) {
    const Pace pace{warm_up_messages + static_cast<std::size_t>(settings.run_time / idle_gap), idle_gap};
    const auto sample = [&](auto measure, std::vector<double>& samples) {
        const ScratchDatabase database{settings, back_end};
        const std::vector<double> latencies = measure(database.url(), pace);
        samples.insert(samples.end(), latencies.begin() + warm_up_messages, latencies.end());
    };
    std::vector<double> ours;
    std::vector<double> bare;
    for (int round = 0; round < settings.repetitions; ++round) {
        sample(millrace_latencies, ours);
        if (!settings.millrace_only) {
            sample(bare_latencies, bare);
        }
    }

    const auto add = [&](const std::string& label, double fraction, Target target) {
        Row row{"PostgreSQL, idle latency, " + label, percentile(ours, fraction), "us", {}, target};
        if (!bare.empty()) {
            row.baseline = Figure{"bare insert, notify and select", percentile(bare, fraction)};
        }
        report.add(row);
    };
    add("p50", 0.5, Target::at_most(3));
    add("p99", 0.99, {});
}

const Registration receiver_probe{"bare-receiver", bare_receiver};
const Registration registration{{.name = "latency",
                                 .summary = "idle latency between processes against a bare insert, notify and select",
                                 .position = 40,
                                 .back_ends = {BackEnd::postgres},
                                 .run = run}};

}  // namespace
}  // namespace bench
