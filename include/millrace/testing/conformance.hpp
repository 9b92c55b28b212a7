#pragma once

// The suite that defines a back end. It needs no test framework: link millrace::testing, and run each case.
//
//     const conformance::Subject subject{.driver = my_driver(), .fresh_url = make_scratch_url};
//     const bool passed = conformance::run(subject, std::cout);

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <millrace/adapter/driver.hpp>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::conformance {

/// A back end under test.
struct Subject {
    Driver driver{};  ///< default: the one that is registered for the URL's scheme
    /// The URL of an empty back end. Nothing is still connected to the URLs that it gave before.
    /// Its `store=` may name `memory:` or a registered scheme. A back end with no store is lent one.
    std::function<std::string()> fresh_url;
    bool shared = true;  ///< a second Bus on the same URL sees the same data, in the store too
    bool remote = true;  ///< an answer can be lost on its way, so a stored batch may be sent again
    /// Begins or ends an outage of the service behind the last URL. It is how the suite finds hidden errors.
    std::function<void(bool reachable)> set_reachable{};
};

/// What a case may need beyond sending, receiving and settling. Having a feature only ever adds cases.
enum class Feature : std::uint8_t {
    delay,              ///< Capabilities::delays
    limits,             ///< Capabilities::limits
    store,              ///< a Store that is not lent by the suite
    atomic_send,        ///< Capabilities::atomic
    deduplication,      ///< that and Subject::remote: a batch that is sent again is stored once
    inspection,         ///< Capabilities::inspects
    renewal,            ///< Capabilities::renews
    isolation,          ///< Capabilities::isolates
    rewind,             ///< Capabilities::rewindable
    second_connection,  ///< Subject::shared
    outage,             ///< Subject::set_reachable
};

using Features = std::set<Feature>;

/// A check that did not hold. Its text gives the file, the line and the values.
class Failure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct Case {
    std::string_view topic;
    std::string_view name;
    Features needs;
    /// Returns if the subject passes. Otherwise throws Failure, or an Error that the case did not expect.
    void (*run)(const Subject& subject);
};

/// Every case, whatever it needs.
[[nodiscard]] std::vector<Case> all_cases();

/// Connects to a fresh back end, and reads what it declares.
[[nodiscard]] Features features_of(const Subject& subject);

/// The cases that the subject must pass.
[[nodiscard]] std::vector<Case> cases_for(const Subject& subject);

/// Runs those of them whose `TOPIC.NAME` begins with `prefix`, and reports a line for each.
/// Returns whether there were any, and all passed.
[[nodiscard]] bool run(const Subject& subject, std::ostream& report, std::string_view prefix = {});

/// Sets how long cases wait for what must happen, at first 30 s, and returns the old value. No case may be running.
Duration set_patience(Duration duration);

}  // namespace millrace::conformance
