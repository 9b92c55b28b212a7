#include "testing/conformance/suite.hpp"

#include <algorithm>
#include <ostream>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {

std::vector<Case> all_cases() {
    std::vector<Case> all;
    for (const auto topic : {envelope_cases, publishing_cases, delay_cases, exchange_cases, consuming_cases,
                             verdict_cases, competition_cases, pull_cases, limit_cases, queue_cases, transport_cases,
                             lease_cases, store_cases, stream_cases, rewinding_cases, check_cases, takeover_cases}) {
        const std::vector<Case> cases = topic();
        all.insert(all.end(), cases.begin(), cases.end());
    }
    return all;
}

Features features_of(const Subject& subject) {
    using enum Feature;
    const Rig rig{subject};
    const Capabilities has = rig.transport().capabilities();
    Features features;
    for (const auto& [feature, present] : {std::pair{delay, has.delays},
                                           {limits, has.limits},
                                           {store, !rig.store_is_lent()},
                                           {atomic_send, has.atomic},
                                           {deduplication, has.atomic && subject.remote},
                                           {inspection, has.inspects},
                                           {renewal, has.renews},
                                           {isolation, has.isolates},
                                           {rewind, has.rewindable},
                                           {second_connection, subject.shared},
                                           {outage, subject.set_reachable != nullptr}}) {
        if (present) {
            features.insert(feature);
        }
    }
    return features;
}

std::vector<Case> cases_for(const Subject& subject) {
    const Features features = features_of(subject);
    std::vector<Case> cases = all_cases();
    std::erase_if(cases, [&features](const Case& each) { return !std::ranges::includes(features, each.needs); });
    return cases;
}

bool run(const Subject& subject, std::ostream& report, std::string_view prefix) {
    std::size_t count = 0;
    std::size_t passed = 0;
    for (const Case& each : cases_for(subject)) {
        const std::string name = std::string{each.topic}.append(".").append(each.name);
        if (!name.starts_with(prefix)) {
            continue;
        }
        ++count;
        report << name << std::flush;
        try {
            each.run(subject);
            report << " ok\n";
            ++passed;
        } catch (const std::exception& error) {
            report << " FAILED: " << error.what() << '\n';
        }
    }
    report << passed << " of " << count << " cases passed\n";
    if (!subject.set_reachable) {
        report << "Hidden errors were not looked for: the subject has no set_reachable\n";
    }
    return count > 0 && passed == count;
}

Duration set_patience(Duration duration) { return std::exchange(patience, duration); }

}  // namespace millrace::conformance
