#pragma once

#include <millrace/message.hpp>
#include <millrace/topology.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::detail {

/// An exchange and its bindings, as kept in one record of the store.
struct RoutingTable {
    struct Entry {
        std::string queue;
        Binding binding;

        friend bool operator==(const Entry&, const Entry&) = default;
    };

    ExchangeKind kind = ExchangeKind::topic;
    std::vector<Entry> entries{};  ///< in order of queue

    /// Replaces `queues` with those that take the message, each once.
    void route(const RawMessage& message, std::vector<std::string_view>& queues) const;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static RoutingTable decode(std::string_view stored);
};

}  // namespace millrace::detail
