#include "harness/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bench {
namespace {

double run_once(const Trial& trial, Seconds run_time, std::string_view stage) {
    const double rate = trial.run(run_time);
    progress(fmt::format("  {:<7} {:>11} msg/s  {}", stage, readable(rate), trial.name));
    return rate;
}

Trial fastest_of(const Sweep& sweep, Seconds run_time) {
    if (sweep.size() == 1) {
        return sweep.front();
    }
    std::vector<double> rates;
    for (const Trial& trial : sweep) {
        rates.push_back(run_once(trial, run_time, "sweep"));
    }
    return *(sweep.begin() + (std::ranges::max_element(rates) - rates.begin()));
}

}  // namespace

std::optional<Figure> Comparison::fastest_baseline() const {
    return baselines.empty() ? std::nullopt : std::optional{std::ranges::max(baselines, {}, &Figure::value)};
}

Comparison compare(const Settings& settings, const std::vector<Trial>& millrace, const std::vector<Sweep>& baselines) {
    std::vector<Trial> trials = millrace;
    if (!settings.millrace_only) {
        for (const Sweep& sweep : baselines) {
            trials.push_back(fastest_of(sweep, settings.run_time / 3));
        }
    }

    std::vector<std::vector<double>> rates(trials.size());
    for (int round = 1; round <= settings.repetitions; ++round) {
        for (std::size_t index = 0; index < trials.size(); ++index) {
            rates[index].push_back(run_once(trials[index], settings.run_time, fmt::format("run {}", round)));
        }
    }

    Comparison comparison;
    for (std::size_t index = 0; index < trials.size(); ++index) {
        auto& side = index < millrace.size() ? comparison.millrace : comparison.baselines;
        side.push_back({trials[index].name, percentile(rates[index], 0.5)});
    }
    return comparison;
}

double percentile(std::vector<double> samples, double fraction) {
    if (samples.empty()) {
        throw std::runtime_error{"the run was too short to give a sample"};
    }
    std::ranges::sort(samples);
    const double rank = fraction * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(rank);
    return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)], rank - std::floor(rank));
}

}  // namespace bench
