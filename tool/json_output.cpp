#include "json_output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "stream_text.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

using Json = nlohmann::ordered_json;

/// In ASCII, since JSON's own escapes leave some of a terminal's control characters alone.
std::string text_of(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

struct HeaderToJson {
    Json operator()(const std::vector<std::byte>& bytes) const { return {{"hex", hex(bytes)}}; }
    Json operator()(Timestamp time) const { return {{"time", to_string(time)}}; }
    Json operator()(const auto& value) const { return value; }
};

const char* name_of(WhenFull when_full) {
    switch (when_full) {
        case WhenFull::block:
            return "block";
        case WhenFull::reject:
            return "reject";
        case WhenFull::drop_oldest:
            return "drop_oldest";
    }
    return "unknown";
}

Json milliseconds(std::optional<Duration> duration) { return duration ? Json(duration->count()) : Json(); }

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// Adds the message's fields to `object`.
Json json_of(const RawMessage& message, Json object = Json::object()) {
    const Envelope envelope = message.envelope();
    Json headers = Json::object();
    for (const auto& [name, value] : envelope.headers) {
        headers[name] = std::visit(HeaderToJson{}, value);
    }
    object["id"] = envelope.id;
    object["type"] = envelope.type;
    object["version"] = envelope.version;
    object["correlation"] = envelope.correlation;
    object["causation"] = envelope.causation;
    object["attempt"] = envelope.attempt;
    object["first_seen"] = to_string(envelope.first_seen);
    object["origin"] = envelope.origin;
    object["key"] = envelope.key;
    object["routing_key"] = envelope.routing_key;
    object["content_type"] = envelope.content_type;
    object["reason"] = envelope.reason;
    object["source"] = envelope.source;
    object["headers"] = headers;
    object["context"] = envelope.context;
    if (valid_utf8(message.body()) == message.body()) {
        object["body"] = message.body();
    } else {
        object["body_hex"] = hex(Codec<Bytes>::decode(message.body()));
    }
    return object;
}

Json json_of(const QueueStats& queue) {
    return {{"name", queue.name},
            {"ready", queue.ready},
            {"in_flight", queue.in_flight},
            {"scheduled", queue.scheduled},
            {"dropped", queue.dropped},
            {"workers", queue.workers},
            {"bytes", queue.bytes},
            {"oldest_age_ms", milliseconds(queue.oldest_age)},
            {"max_bytes", queue.options.max_bytes},
            {"when_full", name_of(queue.options.when_full)}};
}

Json json_of(const SubscriptionInfo& subscription) {
    Json halted = Json::array();
    for (const Halted& each : subscription.halted) {
        halted.push_back({{"key", each.key}, {"position", each.position.to_string()}, {"reason", each.reason}});
    }
    Json partitions = Json::array();
    for (const SubscriptionInfo::Partition& partition : subscription.partitions) {
        partitions.push_back({{"partition", partition.number},
                              {"lag", partition.lag},
                              {"oldest_age_ms", milliseconds(partition.oldest_age)},
                              {"owner", unless_empty(partition.owner)}});
    }
    return {{"name", subscription.name},
            {"streams", subscription.selector.to_string()},
            {"members", subscription.members},
            {"unattended_ms", subscription.unattended.count()},
            {"expiry_ms", milliseconds(subscription.expiry)},
            {"fault", unless_empty(subscription.fault)},
            {"halted", halted},
            {"partitions", partitions}};
}

Json json_of(const Problem& problem) {
    return {{"kind", kind_of(problem)},
            {"provider", problem.provider},
            {"subscription", problem.subscription},
            {"text", problem.text}};
}

Json json_of(const ProviderStats& provider);

Json list_of(const auto& items) {
    Json list = Json::array();
    for (const auto& item : items) {
        list.push_back(json_of(item));
    }
    return list;
}

Json json_of(const ProviderStats& provider) {
    Json partitions = Json::array();
    for (const ProviderStats::Partition& partition : provider.partitions) {
        partitions.push_back({{"partition", partitions.size()},
                              {"events", partition.events},
                              {"bytes", partition.bytes},
                              {"oldest_age_ms", milliseconds(partition.oldest_age)}});
    }
    return {{"name", provider.name},
            {"ordered_queue", provider.ordered_queue},
            {"retention_ms", provider.retention.count()},
            {"partitions", partitions},
            {"subscriptions", list_of(provider.subscriptions)}};
}

}  // namespace

std::string json_line(const RawMessage& message) { return text_of(json_of(message)) + '\n'; }

std::string json_object(const RawEvent& event) {
    return text_of(
        json_of(event, {{"stream", event.stream().to_string()}, {"position", event.position().to_string()}}));
}

std::string json_line(std::span<const SubscriptionInfo> subscriptions) {
    return text_of({{"subscriptions", list_of(subscriptions)}}) + '\n';
}

std::string json_line(std::span<const QueueStats> queues, std::span<const ProviderStats> providers,
                      std::span<const Problem> problems) {
    return text_of({{"queues", list_of(queues)}, {"providers", list_of(providers)}, {"problems", list_of(problems)}}) +
           '\n';
}

}  // namespace millrace::tool
