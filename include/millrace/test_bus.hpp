#pragma once

#include <memory>
#include <millrace/bus.hpp>

namespace millrace {

namespace detail {
class ManualScheduler;
}

/// A memory bus for your own tests. It has no threads, and its clock moves only when told to: handlers and callbacks
/// run on the calling thread, inside the calls below. Use it from one thread.
/// A call that has to wait (pull, drain, a publish to a full queue) runs the bus and moves the clock as it waits.
class [[nodiscard]] TestBus : public Bus {
public:
    explicit TestBus(const BusOptions& options = {});

    /// Does all the work that is due now.
    void run_until_idle();

    /// Moves the clock forward, and does each piece of work at its time.
    void advance(Duration duration);

    [[nodiscard]] Timestamp now() const;

private:
    TestBus(const std::shared_ptr<detail::ManualScheduler>& scheduler, const BusOptions& options);

    std::shared_ptr<detail::ManualScheduler> scheduler_;
};

}  // namespace millrace
