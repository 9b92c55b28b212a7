#include <fstream>
#include <stdexcept>

#include "harness/allocations.hpp"
#include "harness/checked_queue.hpp"
#include "harness/child.hpp"
#include "harness/registry.hpp"
#include "harness/scratch.hpp"

namespace bench {
namespace {

constexpr std::uint64_t small_run = 100'000;
constexpr std::uint64_t large_run = 500'000;

void through_bus(const Payloads& payloads, std::uint64_t messages) {
    CheckedQueue queue{"memory:", payloads};
    queue.start_consumer();
    queue.publish_async(messages);
    queue.finish();
}

/// The benchmark's own share of through_bus: making each body and checking it off.
void without_bus(const Payloads& payloads, std::uint64_t messages) {
    Checklist checklist;
    std::string buffer;
    for (std::uint64_t sequence = 0; sequence < messages; ++sequence) {
        checklist.check_off(payloads.body(sequence, buffer));
    }
    checklist.verify(messages);
}

/// The difference between two sizes of run leaves out starting and stopping.
double for_each_message(const std::function<double(std::uint64_t messages)>& total) {
    return (total(large_run) - total(small_run)) / (large_run - small_run);
}

double instructions(const Settings& settings, const std::string& probe, std::uint64_t messages) {
    const ScratchFolder folder{settings};
    const std::string path = folder.file("callgrind.out");
    auto command = probe_command(probe, {std::to_string(messages)});
    command.insert(command.begin(),
                   {"valgrind", "--quiet", "--tool=callgrind", "--fair-sched=yes", "--callgrind-out-file=" + path});
    Child{command}.finish();

    std::ifstream profile{path};
    constexpr std::string_view key = "summary: ";
    for (std::string line; std::getline(profile, line);) {
        if (line.starts_with(key)) {
            return std::stod(line.substr(key.size()));
        }
    }
    throw std::runtime_error{"callgrind wrote no summary"};
}

void run(const Settings& settings, BackEnd, Report& report) {
    const auto instructions_of = [&](const std::string& probe) {
        return for_each_message([&](std::uint64_t messages) { return instructions(settings, probe, messages); });
    };
    report.add({"Memory, instructions",
                instructions_of("memory") - instructions_of("no-bus"),
                "a message",
                {},
                Target::under(1000)});

    const Payloads payloads{small_pool};
    const std::uint64_t before = allocations_so_far();
    through_bus(payloads, large_run);
    const double allocations = static_cast<double>(allocations_so_far() - before) / large_run;
    report.add({"Memory, allocations", allocations, "a message", {}, Target::under(0.1)});
}

Probe probe_of(void (*pass)(const Payloads&, std::uint64_t)) {
    return [pass](std::span<const std::string> arguments) { pass(Payloads{small_pool}, std::stoull(arguments[0])); };
}

const Registration bus_probe{"memory", probe_of(through_bus)};
const Registration no_bus_probe{"no-bus", probe_of(without_bus)};
const Registration registration{{.name = "memory",
                                 .summary = "instructions and allocations a message on the memory back end",
                                 .position = 60,
                                 .run = run}};

}  // namespace
}  // namespace bench
