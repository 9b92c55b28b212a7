#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "runtime/links.hpp"
#include "runtime/routing_table.hpp"

namespace millrace::detail {

/// Keeps exchanges in the store. Each call is safe to repeat.
class Exchanges {
public:
    explicit Exchanges(std::shared_ptr<const Links> links) noexcept : links_{std::move(links)} {}

    void declare(std::string_view name, ExchangeKind kind, Instant deadline) const;
    void bind(std::string_view name, const RoutingTable::Entry& entry, Instant deadline) const;
    void unbind(std::string_view name, const RoutingTable::Entry& entry, Instant deadline) const;

    /// Removes a queue's bindings from every exchange.
    void unbind_all(std::string_view queue, Instant deadline) const;

    /// As stored now. A missing exchange has no bindings.
    [[nodiscard]] RoutingTable load(std::string_view name, Instant deadline) const;

private:
    /// `edit` is told whether the exchange exists.
    void update(std::string_view name, const std::function<void(RoutingTable&, bool)>& edit, Instant deadline) const;

    std::shared_ptr<const Links> links_;
};

}  // namespace millrace::detail
