#include "testing/conformance/suite.hpp"

#include <algorithm>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {

std::vector<Case> all_cases() {
    std::vector<Case> all;
    for (const auto topic :
         {envelope_cases, publishing_cases, delay_cases, exchange_cases, consuming_cases, verdict_cases,
          competition_cases, pull_cases, limit_cases, queue_cases, transport_cases, lease_cases, store_cases}) {
        const std::vector<Case> cases = topic();
        all.insert(all.end(), cases.begin(), cases.end());
    }
    return all;
}

Features features_of(const Subject& subject) {
    using enum Feature;
    const Rig rig{subject};
    // Capabilities has no way to decline these, so every Transport has them.
    Features features{delay, limits, atomic_send, peek, stats, removal, leases, isolation};
    if (rig.has_store()) {
        features.insert(store);
    }
    if (subject.remote) {
        features.insert(deduplication);
    }
    if (subject.shared) {
        features.insert(second_connection);
    }
    return features;
}

std::vector<Case> cases_for(const Subject& subject) {
    const Features features = features_of(subject);
    std::vector<Case> cases = all_cases();
    std::erase_if(cases, [&features](const Case& each) { return !std::ranges::includes(features, each.needs); });
    return cases;
}

}  // namespace millrace::conformance
