#pragma once

// The suite that defines a back end. It needs no test framework: link millrace::testing, and run each case.
//
//     const conformance::Subject subject{.driver = my_driver(), .fresh_url = make_scratch_url};
//     for (const conformance::Case& each : conformance::cases_for(subject)) {
//         each.run(subject);
//     }

#include <cstdint>
#include <functional>
#include <millrace/adapter/driver.hpp>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::conformance {

/// A back end under test.
struct Subject {
    Driver driver;
    /// The URL of an empty back end. Nothing is still connected to the URLs that it gave before.
    std::function<std::string()> fresh_url;
    bool shared = true;  ///< a second Bus on the same URL sees the same data
    bool remote = true;  ///< an answer can be lost on its way, so a stored batch may be sent again
};

/// What a case may need beyond sending, receiving and settling. Having a feature only ever adds cases.
enum class Feature : std::uint8_t {
    delay,              ///< delayed publishes, and so retries that wait
    limits,             ///< QueueOptions
    store,              ///< a Store, and so exchanges
    atomic_send,        ///< a batch for several queues is stored whole or not at all
    deduplication,      ///< Subject::remote: a batch that is sent again is stored once
    peek,               ///< Transport::peek
    stats,              ///< Transport::describe
    removal,            ///< Transport::remove
    leases,             ///< a silent receiver loses its messages after ReceiverOptions::lease
    isolation,          ///< a message that keeps killing its workers is told from its neighbours
    second_connection,  ///< Subject::shared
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

}  // namespace millrace::conformance
