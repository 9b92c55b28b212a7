#include "json_output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "text.hpp"

namespace millrace::tool {
namespace {

using Json = nlohmann::ordered_json;

/// In ASCII, since JSON's own escapes leave some of a terminal's control characters alone.
std::string line_of(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n'; }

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

}  // namespace

std::string json_line(const RawMessage& message) {
    const Envelope envelope = message.envelope();
    Json headers = Json::object();
    for (const auto& [name, value] : envelope.headers) {
        headers[name] = std::visit(HeaderToJson{}, value);
    }
    Json object{{"id", envelope.id},
                {"type", envelope.type},
                {"version", envelope.version},
                {"correlation", envelope.correlation},
                {"causation", envelope.causation},
                {"attempt", envelope.attempt},
                {"first_seen", to_string(envelope.first_seen)},
                {"origin", envelope.origin},
                {"key", envelope.key},
                {"routing_key", envelope.routing_key},
                {"content_type", envelope.content_type},
                {"reason", envelope.reason},
                {"source", envelope.source},
                {"headers", headers},
                {"context", envelope.context}};
    if (valid_utf8(message.body()) == message.body()) {
        object["body"] = message.body();
    } else {
        object["body_hex"] = hex(Codec<Bytes>::decode(message.body()));
    }
    return line_of(object);
}

std::string json_line(std::span<const QueueStats> queues) {
    Json list = Json::array();
    for (const QueueStats& queue : queues) {
        list.push_back({{"name", queue.name},
                        {"ready", queue.ready},
                        {"in_flight", queue.in_flight},
                        {"scheduled", queue.scheduled},
                        {"dropped", queue.dropped},
                        {"workers", queue.workers},
                        {"bytes", queue.bytes},
                        {"oldest_age_ms", queue.oldest_age ? Json(queue.oldest_age->count()) : Json()},
                        {"max_bytes", queue.options.max_bytes},
                        {"when_full", name_of(queue.options.when_full)}});
    }
    return line_of({{"queues", list}});
}

}  // namespace millrace::tool
