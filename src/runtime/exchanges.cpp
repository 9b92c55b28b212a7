#include "runtime/exchanges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "core/validation.hpp"

namespace millrace::detail {
namespace {

constexpr std::string_view prefix = "exchange/";
constexpr std::size_t longest_binding_key = 255;

std::string key_of(std::string_view name) { return fmt::format("{}{}", prefix, name); }

std::string_view name_of(ExchangeKind kind) {
    constexpr std::array names{"direct", "topic", "fanout", "headers"};
    return names.at(static_cast<std::size_t>(kind));
}

/// A binding that the exchange would ignore in part is a mistake, and would silently route too much or too little.
void validate(const Binding& binding, std::string_view exchange, ExchangeKind kind) {
    validate_range("the length of a binding's key", binding.key.size(), 0, longest_binding_key);
    const bool by_key = kind == ExchangeKind::direct || kind == ExchangeKind::topic;
    const char* mistake = nullptr;
    if (!by_key && !binding.key.empty()) {
        mistake = "takes no key";
    } else if (kind != ExchangeKind::headers && !binding.headers.empty()) {
        mistake = "takes no headers";
    } else if (kind == ExchangeKind::headers && binding.headers.empty()) {
        mistake = "needs at least one header";
    }
    if (mistake != nullptr) {
        throw UsageError{fmt::format("a binding to the {} exchange {} {}", name_of(kind), quoted(exchange), mistake)};
    }
}

}  // namespace

void Exchanges::declare(std::string_view name, ExchangeKind kind, Instant deadline) const {
    links_->expect_store("an exchange");
    update(
        name,
        [&](RoutingTable& table, bool exists) {
            if (exists && table.kind != kind) {
                throw UsageError{fmt::format("the exchange {} exists as {}, not {}", quoted(name), name_of(table.kind),
                                             name_of(kind))};
            }
            table.kind = kind;
        },
        deadline);
}

void Exchanges::bind(std::string_view name, const RoutingTable::Entry& entry, Instant deadline) const {
    update(
        name,
        [&](RoutingTable& table, bool /*exists*/) {
            validate(entry.binding, name, table.kind);
            links_->declare_plain_queue(entry.queue, nullptr, deadline);
            if (std::ranges::find(table.entries, entry) == table.entries.end()) {
                table.entries.insert(
                    std::ranges::upper_bound(table.entries, entry.queue, {}, &RoutingTable::Entry::queue), entry);
            }
        },
        deadline);
}

void Exchanges::unbind(std::string_view name, const RoutingTable::Entry& entry, Instant deadline) const {
    update(name, [&](RoutingTable& table, bool /*exists*/) { std::erase(table.entries, entry); }, deadline);
}

void Exchanges::unbind_all(std::string_view queue, Instant deadline) const {
    if (!links_->store) {
        return;
    }
    const auto names_it = [queue](const RoutingTable::Entry& entry) { return entry.queue == queue; };
    for (const Store::Record& record : links_->store->scan_prefix(prefix, deadline).records) {
        if (std::ranges::any_of(RoutingTable::decode(record.value).entries, names_it)) {
            update(
                std::string_view{record.key}.substr(prefix.size()),
                [&](RoutingTable& table, bool /*exists*/) { std::erase_if(table.entries, names_it); }, deadline);
        }
    }
}

RoutingTable Exchanges::load(std::string_view name, Instant deadline) const {
    const std::optional<Store::Record> record = links_->store->get(key_of(name), deadline);
    return record ? RoutingTable::decode(record->value) : RoutingTable{};
}

void Exchanges::update(std::string_view name, const std::function<void(RoutingTable&, bool)>& edit,
                       Instant deadline) const {
    links_->update_record(
        key_of(name),
        [&](const std::optional<Store::Record>& record) {
            RoutingTable table = record ? RoutingTable::decode(record->value) : RoutingTable{};
            edit(table, record.has_value());
            return table.encode();
        },
        deadline);
}

}  // namespace millrace::detail
