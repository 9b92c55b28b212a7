#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <millrace/time.hpp>
#include <string>
#include <variant>
#include <vector>

namespace millrace {

using HeaderValue = std::variant<bool, std::int64_t, double, std::string, std::vector<std::byte>, Timestamp>;

/// An application's own metadata for one message.
using Headers = std::map<std::string, HeaderValue, std::less<>>;

/// Values that follow a request from hop to hop, such as a tenant. What a handler publishes inherits them.
using Context = std::map<std::string, std::string, std::less<>>;

/// Everything about a message but its body.
struct Envelope {
    std::string id;
    std::string type;
    std::int32_t version = 1;
    std::string correlation;  ///< the id of the message that began the conversation
    std::string causation;    ///< the id of the message whose handler published this one
    std::int32_t attempt = 1;
    Timestamp first_seen{};
    std::string origin;  ///< `service@host` of the publisher
    std::string key;
    std::string routing_key;
    std::string content_type;
    std::string reason;  ///< why the message was dead-lettered or parked
    std::string source;  ///< the queue that it was dead-lettered or parked from
    Headers headers;
    Context context;

    friend bool operator==(const Envelope&, const Envelope&) = default;
};

/// Adds values to the request context of all that this thread publishes while the scope lives. Scopes nest.
class [[nodiscard]] ContextScope {
public:
    explicit ContextScope(Context values);
    ~ContextScope();
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;

private:
    Context values_;
    const Context* outer_;
};

}  // namespace millrace
