// Pumps report how many litres they have moved, each on a stream of its own. Usage: telemetry URL
//
// A meter object for each pump keeps a total that survives a restart. Then an auditor rewinds one pump's stream, and
// works its total out again from the events. Run it on an empty database.

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <map>
#include <millrace/millrace.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

struct Flow {
    int litres = 0;
};

}  // namespace

template <>
struct millrace::Codec<Flow> {
    static constexpr std::string_view content_type = "text/plain";
    static std::string encode(const Flow& flow) { return std::to_string(flow.litres); }
    static Flow decode(std::string_view body) { return {std::stoi(std::string{body})}; }
};

namespace {

using namespace std::chrono_literals;
using Totals = std::map<std::string, int>;

/// Handles one pump's events. What save() returns is stored with the checkpoint, so no event is counted twice.
class Meter {
public:
    explicit Meter(int& display) noexcept : display_{&display} {}

    void operator()(const millrace::Event<Flow>& event) { *display_ = total_ += event.payload().litres; }

    [[nodiscard]] std::string save() const { return std::to_string(total_); }
    void load(std::string_view state) { total_ = std::stoi(std::string{state}); }

private:
    int* display_;
    int total_ = 0;
};

void expect(bool condition, std::string_view what) {
    if (!condition) {
        throw std::runtime_error{fmt::format("expected {}", what)};
    }
}

/// Runs the subscription `meters` for so many events. Each call starts with no objects, as a new process would.
Totals run_meters(const millrace::Streams<Flow>& telemetry, std::uint64_t events) {
    Totals totals;
    auto meters = telemetry.subscribe_namespace(
        "pump", "meters", [&totals](const millrace::StreamId& id) { return Meter{totals[id.key]}; }, {.limit = events});
    expect(meters.wait_for(30s), "the meters to catch up");
    for (const auto& [pump, total] : totals) {
        fmt::print("meter    {}  {} litres\n", pump, total);
    }
    return totals;
}

/// Reads the last hour of a stream, up to its end.
int audit(const millrace::Stream<Flow>& pump) {
    int total = 0;
    auto auditor = pump.subscribe(
        [&total](const millrace::Event<Flow>& event) {
            fmt::print("auditor  {}  {} litres at {}\n", event.key(), event.payload().litres,
                       event.position().to_string());
            total += event.payload().litres;
        },
        {.from = millrace::Start::last(1h)});
    expect(auditor.wait_for(30s), "the auditor to reach the end");
    return total;
}

void run(std::string_view url) {
    auto bus = millrace::Bus::connect(url);
    const auto telemetry = bus.streams<Flow>("telemetry", {.retention = 24h});
    const auto north = telemetry.stream("pump", "north");
    const auto south = telemetry.stream("pump", "south");

    north.publish(millrace::EventBatch{}.add(Flow{10}).add(Flow{20}));
    south.publish(Flow{5});
    expect(run_meters(telemetry, 3) == Totals{{"north", 30}, {"south", 5}}, "a total for each pump");

    fmt::print("The meters are down, and the pumps go on.\n");
    north.publish(Flow{12});
    south.publish(Flow{2});
    expect(run_meters(telemetry, 2) == Totals{{"north", 42}, {"south", 7}}, "the meters to go on from their state");

    north.end();
    expect(audit(north) == 42, "the audit to agree with the meter");
    expect(bus.health().empty(), "no problems");
    bus.close();
    fmt::print("The audit agrees with the meter.\n");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("Usage: telemetry URL, such as sqlite:pumps.db, postgres://USER@HOST/DATABASE or memory:\n", stderr);
        return 2;
    }
    try {
        run(argv[1]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "telemetry: %s\n", error.what());
        return 1;
    }
}
