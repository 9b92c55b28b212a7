#include "runtime/routing_table.hpp"

#include <algorithm>

#include "core/fields.hpp"
#include "runtime/topic.hpp"

namespace millrace::detail {
namespace {

bool headers_match(const Binding& binding, const RawMessage& message) {
    const auto present = [&message](const auto& header) { return message.header(header.first) == header.second; };
    return binding.match == Match::all ? std::ranges::all_of(binding.headers, present)
                                       : std::ranges::any_of(binding.headers, present);
}

bool matches(ExchangeKind kind, const Binding& binding, const RawMessage& message, std::string_view routing_key) {
    switch (kind) {
        case ExchangeKind::direct:
            return binding.key == routing_key;
        case ExchangeKind::topic:
            return topic_matches(binding.key, routing_key);
        case ExchangeKind::headers:
            return headers_match(binding, message);
        case ExchangeKind::fanout:
            break;
    }
    return true;
}

}  // namespace

void RoutingTable::route(const RawMessage& message, std::vector<std::string_view>& queues) const {
    queues.clear();
    const std::string_view routing_key = message.routing_key();
    for (const Entry& entry : entries) {
        if ((queues.empty() || queues.back() != entry.queue) && matches(kind, entry.binding, message, routing_key)) {
            queues.emplace_back(entry.queue);
        }
    }
}

std::string RoutingTable::encode() const {
    std::string stored;
    Writer out{stored};
    out.number(static_cast<std::uint8_t>(kind)).number(entries.size());
    for (const Entry& entry : entries) {
        std::string headers;
        FieldWriter{headers}.headers(entry.binding.headers);
        out.text(entry.queue).text(entry.binding.key).number(static_cast<std::uint8_t>(entry.binding.match));
        out.text(headers);
    }
    return stored;
}

RoutingTable RoutingTable::decode(std::string_view stored) {
    Reader in{stored};
    RoutingTable table{.kind = static_cast<ExchangeKind>(in.number())};
    table.entries.resize(in.count());
    for (Entry& entry : table.entries) {
        entry.queue = in.text();
        entry.binding.key = in.text();
        entry.binding.match = static_cast<Match>(in.number());
        find_field(in.text(), Field::header, [&entry](std::string_view header) {
            entry.binding.headers.insert(read_header(header));
            return false;
        });
    }
    return table;
}

}  // namespace millrace::detail
