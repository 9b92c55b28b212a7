#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harness/registry.hpp"

namespace bench {
namespace {

struct Request {
    Settings settings;
    std::vector<std::string> names;
    std::vector<std::string> probe;
};

bool has(const auto& values, const auto& value) { return std::ranges::find(values, value) != values.end(); }

void declare_options(CLI::App& app, Request& request) {
    std::vector<std::string> names{"all"};
    std::string footer = "Cases (* only when named, or with `all`):";
    for (const Case& known : cases()) {
        names.push_back(known.name);
        footer += fmt::format("\n  {:<11}{}", known.name + (known.by_default ? "" : " *"), known.summary);
    }
    app.footer(footer);

    Settings& settings = request.settings;
    app.add_option("case", request.names, "The cases to run")->check(CLI::IsMember(names).description(""));
    app.add_option("--url", settings.url, "The PostgreSQL database that holds the peers");
    app.add_option("--folder", settings.folder, "Where SQLite's files go; it should be on a real disk");
    app.add_flag("--quick", settings.quick, "Short, small and single runs: a check, not a measurement");
    app.add_flag("--millrace-only", settings.millrace_only, "Run no baselines, as for a profile");
    app.add_option_function<std::string>(
           "--back-end",
           [&](const std::string& name) {
               settings.back_ends = {name == "postgres" ? BackEnd::postgres : BackEnd::sqlite};
           },
           "Use only this database")
        ->check(CLI::IsMember({"postgres", "sqlite"}));
    auto* seconds = app.add_option_function<double>(
        "--seconds", [&](double value) { settings.run_time = Seconds{value}; }, "How long each run publishes [3]");
    auto* repetitions = app.add_option("--repetitions", settings.repetitions, "Runs of each contender [5]");
    auto* minutes = app.add_option("--minutes", settings.snapshot_minutes, "How long a snapshot is held [10]");
    seconds->check(CLI::Range(0.05, 600.0));
    repetitions->check(CLI::Range(1, 1000));
    minutes->check(CLI::Range(0.01, 600.0));
    app.add_option("--probe", request.probe)->group("");

    app.callback([&settings, seconds, repetitions, minutes] {
        if (settings.quick) {
            settings.run_time = seconds->empty() ? Seconds{0.5} : settings.run_time;
            settings.repetitions = repetitions->empty() ? 1 : settings.repetitions;
            settings.snapshot_minutes = minutes->empty() ? 0.1 : settings.snapshot_minutes;
        }
    });
}

/// Returns false, having said why, if the case failed.
bool run_case(const Case& chosen, const Settings& settings, BackEnd back_end, Report& report) {
    const bool uses_database = !chosen.back_ends.empty();
    progress(uses_database ? fmt::format("{} ({})", chosen.name, name_of(back_end)) : chosen.name);
    try {
        if (uses_database && back_end == BackEnd::postgres && settings.url.find("://") == std::string::npos) {
            throw std::runtime_error{"it needs --url postgres://..."};
        }
        chosen.run(settings, back_end, report);
        return true;
    } catch (const std::exception& error) {
        progress(fmt::format("{} FAILED: {}", chosen.name, error.what()));
        return false;
    }
}

bool run_cases(const Request& request) {
    Report report;
    bool succeeded = true;
    for (const Case& known : cases()) {
        if (request.names.empty() ? !known.by_default : !has(request.names, known.name) && !has(request.names, "all")) {
            continue;
        }
        if (known.back_ends.empty()) {
            succeeded &= run_case(known, request.settings, {}, report);
        }
        for (const BackEnd back_end : known.back_ends) {
            if (has(request.settings.back_ends, back_end)) {
                succeeded &= run_case(known, request.settings, back_end, report);
            }
        }
    }
    report.print();
    return succeeded;
}

int run(int argc, char** argv) {
    CLI::App app{"Measures Millrace beside its baselines. docs/benchmarks.md gives the method."};
    Request request;
    declare_options(app, request);
    CLI11_PARSE(app, argc, argv);
    if (!request.probe.empty()) {
        probes().at(request.probe.front())(std::span{request.probe}.subspan(1));
        return 0;
    }
    return run_cases(request) ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    try {
        return bench::run(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "millrace_bench: %s\n", error.what());
        return 1;
    }
}
