#include <millrace/adapter/frame.hpp>
#include <millrace/handler.hpp>
#include <millrace/message.hpp>

#include "core/message_fields.hpp"

namespace millrace {

using detail::Field;
using detail::MessageFields;
using detail::Reader;

RawMessage::RawMessage(std::string_view body, const Envelope& envelope) : owner_{Frame::of(body, envelope)} {
    ref_.frame = owner_.get();
}

RawMessage::RawMessage(const RawMessage& other) : ref_{other.ref_}, owner_{other.ref_.frame->shared_from_this()} {}

RawMessage& RawMessage::operator=(const RawMessage& other) {
    if (this != &other) {
        owner_ = other.ref_.frame->shared_from_this();
        ref_ = other.ref_;
    }
    return *this;
}

std::string_view RawMessage::body() const noexcept {
    const Frame::Entry& entry = ref_.frame->entry(ref_.index);
    return ref_.frame->slice(entry.body_at, entry.body_size);
}

std::string_view RawMessage::key() const noexcept {
    const Frame::Entry& entry = ref_.frame->entry(ref_.index);
    return ref_.frame->slice(entry.key_at, entry.key_size);
}

std::string RawMessage::id() const {
    detail::IdText buffer{};
    return std::string{MessageFields{ref_}.id(buffer)};
}

std::string_view RawMessage::type() const {
    for (const Field field : {Field::type, Field::routing_key}) {
        if (const std::string_view value = MessageFields{ref_}.text(field); !value.empty()) {
            return value;
        }
    }
    return MessageFields{ref_}.text(Field::destination);
}

std::string RawMessage::correlation() const {
    const std::string_view given = MessageFields{ref_}.text(Field::correlation);
    return given.empty() ? id() : std::string{given};
}

std::int32_t RawMessage::version() const {
    return static_cast<std::int32_t>(MessageFields{ref_}.number(Field::version, 1));
}
std::int32_t RawMessage::attempt() const {
    return static_cast<std::int32_t>(MessageFields{ref_}.number(Field::attempt, 1) + ref_.retries);
}
Timestamp RawMessage::first_seen() const {
    return Timestamp{Duration{MessageFields{ref_}.number(Field::first_seen, 0)}};
}
std::string_view RawMessage::causation() const { return MessageFields{ref_}.text(Field::causation); }
std::string_view RawMessage::origin() const { return MessageFields{ref_}.text(Field::origin); }
std::string_view RawMessage::routing_key() const { return MessageFields{ref_}.text(Field::routing_key); }
std::string_view RawMessage::content_type() const { return MessageFields{ref_}.text(Field::content_type); }
std::string_view RawMessage::reason() const { return MessageFields{ref_}.text(Field::reason); }
std::string_view RawMessage::source() const { return MessageFields{ref_}.text(Field::source); }

std::optional<HeaderValue> RawMessage::header(std::string_view name) const {
    std::optional<HeaderValue> found;
    MessageFields{ref_}.find(Field::header, [&](std::string_view value) {
        if (Reader{value}.text() == name) {
            found = detail::read_header(value).second;
        }
        return found.has_value();
    });
    return found;
}

Headers RawMessage::headers() const {
    Headers headers;
    MessageFields{ref_}.find(Field::header, [&headers](std::string_view value) {
        headers.insert(detail::read_header(value));
        return false;
    });
    return headers;
}

Context RawMessage::context() const {
    Context context;
    MessageFields{ref_}.find(Field::context, [&context](std::string_view value) {
        Reader in{value};
        const std::string_view name = in.text();
        context.emplace(name, in.rest());
        return false;
    });
    return context;
}

Envelope RawMessage::envelope() const {
    return {.id = id(),
            .type = std::string{type()},
            .version = version(),
            .correlation = correlation(),
            .causation = std::string{causation()},
            .attempt = attempt(),
            .first_seen = first_seen(),
            .origin = std::string{origin()},
            .key = std::string{key()},
            .routing_key = std::string{routing_key()},
            .content_type = std::string{content_type()},
            .reason = std::string{reason()},
            .source = std::string{source()},
            .headers = headers(),
            .context = context()};
}

std::string detail::current_failure() {
    try {
        throw;
    } catch (const std::exception& error) {
        return error.what();
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

}  // namespace millrace
