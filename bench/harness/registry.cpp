#include "harness/registry.hpp"

#include <algorithm>

namespace bench {

Registration::Registration(Case added) {
    const auto place = std::ranges::upper_bound(cases(), added.position, {}, &Case::position);
    cases().insert(place, std::move(added));
}

Registration::Registration(const std::string& name, Probe probe) { probes().emplace(name, std::move(probe)); }

std::vector<Case>& cases() {
    static std::vector<Case> all;
    return all;
}

std::map<std::string, Probe>& probes() {
    static std::map<std::string, Probe> all;
    return all;
}

}  // namespace bench
