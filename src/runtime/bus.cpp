#include <millrace/bus.hpp>

#include "core/validation.hpp"
#include "runtime/runtime.hpp"
#include "runtime/thread_scheduler.hpp"

namespace millrace {

Bus Bus::connect(const Driver& driver, std::string_view url, const BusOptions& options) {
    return Bus{detail::Runtime::start(driver, url, options, detail::make_thread_scheduler(options.handler_threads))};
}

Bus::Bus(std::shared_ptr<detail::Runtime> runtime) noexcept : runtime_{std::move(runtime)} {}

Bus& Bus::operator=(Bus&& other) noexcept {
    if (this != &other) {
        const Bus replaced{std::exchange(runtime_, std::move(other.runtime_))};
    }
    return *this;
}

Bus::~Bus() {
    if (runtime_) {
        runtime_->shut_down();
    }
}

detail::RawQueue Bus::declare_queue(std::string_view name, const QueueOptions* options) const {
    detail::validate_name("queue", name);
    if (options != nullptr) {
        detail::validate_range("max_bytes", options->max_bytes, 1, INT64_MAX / 2);
    }
    const detail::Links& links = *runtime()->links();
    if (options != nullptr && !links.capabilities.limits) {
        throw UsageError{"this back end does not take a queue's limits"};
    }
    const QueueOptions in_force =
        runtime_->change([&](Instant deadline) { return links.declare_plain_queue(name, options, deadline); });
    return {runtime_, std::string{name}, in_force.max_bytes};
}

detail::RawExchange Bus::declare_exchange(std::string_view name, ExchangeKind kind) const {
    detail::validate_name("exchange", name);
    runtime()->change([&](Instant deadline) { runtime_->exchanges().declare(name, kind, deadline); });
    return {runtime_, std::string{name}};
}

bool Bus::delete_queue(std::string_view name) const {
    detail::validate_name("queue", name);
    return runtime()->change([&](Instant deadline) {
        runtime_->exchanges().unbind_all(name, deadline);
        return runtime_->links()->transport->remove(name, deadline);
    });
}

std::vector<QueueStats> Bus::stats() const { return runtime()->describe(std::nullopt); }

std::optional<QueueStats> Bus::stats(std::string_view queue) const {
    detail::validate_name("queue", queue);
    std::vector<QueueStats> found = runtime()->describe(queue);
    return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

void Bus::pause_publishing() const { runtime()->send_queue().set_paused(true); }
void Bus::resume_publishing() const { runtime()->send_queue().set_paused(false); }
void Bus::flush() const { runtime()->flush(); }
bool Bus::close(Duration drain_timeout) { return runtime()->close(drain_timeout); }

const std::shared_ptr<detail::Runtime>& Bus::runtime() const {
    if (!runtime_) {
        throw UsageError{"this Bus was moved from"};
    }
    return runtime_;
}

}  // namespace millrace
