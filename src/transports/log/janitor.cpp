#include "transports/log/janitor.hpp"

#include <fmt/core.h>

#include <utility>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;

constexpr Duration interval = 1s;
constexpr Duration step_timeout = 30s;
constexpr Duration closing_budget = 2s;

/// Others may have left work behind.
constexpr Duration idle_interval = 1min;

}  // namespace

Janitor::Janitor(Storage& storage, Services services)
    : storage_{&storage},
      services_{std::move(services)},
      enabled_{storage.traits().shared},
      task_{services_.scheduler, Scheduler::Pool::io} {}

void Janitor::start(const std::weak_ptr<void>& owner) {
    task_.bind(owner, [this] { return run(); });
}

void Janitor::note_activity() {
    if (enabled_ && !active_.load(std::memory_order_relaxed) && !active_.exchange(true)) {
        ever_active_ = true;
        task_.request_at(services_.scheduler->now() + interval);
    }
}

void Janitor::close() {
    if (closed_.exchange(true) || !ever_active_) {
        return;
    }
    const Instant deadline = services_.scheduler->now() + closing_budget;
    try {
        while (storage_->tidy(true, deadline) == Upkeep::more && services_.scheduler->now() < deadline) {
        }
    } catch (const Error&) {
        // The next process to use the database goes on from here.
    }
}

Instant Janitor::run() {
    if (closed_) {
        return Instant::max();
    }
    const bool was_active = active_.exchange(false);
    const Instant began = services_.scheduler->now();
    Upkeep state = Upkeep::waiting;
    try {
        state = storage_->tidy(false, began + step_timeout);
    } catch (const Unavailable&) {
        // Publishers and consumers report an outage.
    } catch (const OutcomeUnknown&) {
        // A step may be done twice.
    } catch (const Error& error) {
        if (std::exchange(reported_, error.what()) != error.what()) {
            services_.notify({Notice::Kind::error, fmt::format("cannot give back disk space: {}", error.what())});
        }
    }
    const Instant now = services_.scheduler->now();
    if (state == Upkeep::more) {
        return now + (now - began);
    }
    return now + (was_active || state == Upkeep::waiting ? interval : idle_interval);
}

}  // namespace millrace::log
