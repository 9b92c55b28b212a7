#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/report.hpp"
#include "harness/settings.hpp"

namespace bench {

/// One named measurement, which adds rows to the report.
struct Case {
    std::string name;
    std::string summary;
    int position = 0;                ///< in the report
    bool by_default = true;          ///< false: it runs only when named, or with `all`
    std::vector<BackEnd> back_ends;  ///< it runs once for each; with none, once
    std::function<void(const Settings&, BackEnd, Report&)> run;
};

/// The part of a case that runs in a process of its own, as `millrace_bench --probe NAME ARGUMENT…`.
using Probe = std::function<void(std::span<const std::string> arguments)>;

/// A constant of this type at namespace scope makes a case or a probe known.
struct Registration {
    explicit Registration(Case added);
    Registration(const std::string& name, Probe probe);
};

/// In the order of the report.
[[nodiscard]] std::vector<Case>& cases();

[[nodiscard]] std::map<std::string, Probe>& probes();

}  // namespace bench
