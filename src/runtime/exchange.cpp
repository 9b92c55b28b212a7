#include <millrace/exchange.hpp>

#include "core/validation.hpp"
#include "runtime/outlet.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {

RawPublisher RawExchange::publisher(PayloadKind kind) const {
    const Destination destination{.name = name_, .is_exchange = true};
    return RawPublisher{std::make_shared<Outlet>(runtime_, Outlet::Plan{name_, {destination}, kind})};
}

void RawExchange::bind(std::string_view queue, const Binding& binding) const {
    validate_name("queue", queue);
    runtime_->change(
        [&](Instant deadline) { runtime_->exchanges().bind(name_, {std::string{queue}, binding}, deadline); });
}

void RawExchange::unbind(std::string_view queue, const Binding& binding) const {
    runtime_->change(
        [&](Instant deadline) { runtime_->exchanges().unbind(name_, {std::string{queue}, binding}, deadline); });
}

}  // namespace millrace::detail
