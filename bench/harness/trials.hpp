#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/report.hpp"
#include "harness/settings.hpp"

namespace bench {

/// One contender in one configuration. Each call of `run` starts from clean storage and returns messages a second.
struct Trial {
    std::string name;
    std::function<double(Seconds run_time)> run;
};

/// The configurations of one contender.
using Sweep = std::vector<Trial>;

struct Comparison {
    std::vector<Figure> millrace;
    std::vector<Figure> baselines;  ///< one for each sweep; none with Settings::millrace_only

    [[nodiscard]] std::optional<Figure> fastest_baseline() const;
};

/// Picks the fastest configuration of each baseline in short runs. Then runs all contenders in turn, several times
/// over, so that a change in the machine's speed falls on all alike, and returns the medians.
[[nodiscard]] Comparison compare(const Settings& settings, const std::vector<Trial>& millrace,
                                 const std::vector<Sweep>& baselines = {});

/// Interpolates between the nearest samples. `fraction` is in [0, 1].
[[nodiscard]] double percentile(std::vector<double> samples, double fraction);

[[nodiscard]] inline double rate_since(Clock::time_point start, std::uint64_t messages) {
    return static_cast<double>(messages) / Seconds{Clock::now() - start}.count();
}

}  // namespace bench
