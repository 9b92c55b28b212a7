#pragma once

#include <millrace/bus.hpp>
#include <millrace/errors.hpp>

#include "testing/manual_scheduler.hpp"

namespace millrace::test {

/// Which calls to the database fail, and how.
struct Faults {
    enum class Kind : std::uint8_t {
        request_lost,  ///< Unavailable, with no effect
        reply_lost,    ///< OutcomeUnknown, after the effect
    };

    Kind kind = Kind::request_lost;
    int first_call = 0;  ///< counted from 1; zero for none
    Duration outage{};   ///< for how long the calls after it fail too

    int calls = 0;
    Instant until = Instant::min();
};

/// A bus on a manual clock, whose engine and runtime are the real ones and whose storage fails to order.
class FaultyBus : public Bus {
public:
    /// `faults` must outlive it.
    FaultyBus(Faults& faults, const std::shared_ptr<detail::ManualScheduler>& scheduler, const BusOptions& options);
};

}  // namespace millrace::test
