#include <millrace/exchange.hpp>

#include "core/validation.hpp"
#include "runtime/outlet.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {

RawPublisher RawExchange::publisher(std::string_view content_type) const {
    return RawPublisher{
        std::make_shared<Outlet>(runtime_, Destination{.name = name_, .is_exchange = true}, content_type)};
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
