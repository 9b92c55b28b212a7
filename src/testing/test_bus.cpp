#include <millrace/test_bus.hpp>

#include "core/validation.hpp"
#include "runtime/runtime.hpp"
#include "testing/manual_scheduler.hpp"

namespace millrace {

TestBus::TestBus(const BusOptions& options) : TestBus{std::make_shared<detail::ManualScheduler>(), options} {}

TestBus::TestBus(const std::shared_ptr<detail::ManualScheduler>& scheduler, const BusOptions& options)
    : Bus{detail::Runtime::start(memory_driver(), "memory:", options, scheduler)}, scheduler_{scheduler} {}

void TestBus::run_until_idle() { advance(Duration::zero()); }

void TestBus::advance(Duration duration) {
    detail::validate_duration("the time to advance by", duration);
    scheduler_->run_until(scheduler_->now() + duration);
}

Timestamp TestBus::now() const { return scheduler_->wall_time(); }

}  // namespace millrace
