#pragma once

#include <compare>
#include <memory>
#include <millrace/message.hpp>
#include <millrace/position.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

struct Block;

/// Names a stream. The namespace may be empty, and holds no `/`.
struct StreamId {
    std::string ns;
    std::string key;

    /// `NAMESPACE/KEY`.
    [[nodiscard]] std::string to_string() const { return ns + '/' + key; }

    /// Splits at the first `/`. Without one, the whole is the key.
    [[nodiscard]] static StreamId parse(std::string_view text);

    friend auto operator<=>(const StreamId&, const StreamId&) = default;
};

namespace detail {

/// An event's place in a block that someone else keeps alive.
struct EventRef : MessageRef {
    const Block* block = nullptr;
};

}  // namespace detail

/// An event of a stream, with its body undecoded. A copy may outlive the handler.
class RawEvent : public RawMessage {
public:
    /// Makes an event by hand, for a test of a handler.
    RawEvent(const StreamId& stream, std::string_view body, Envelope envelope = {});
    explicit RawEvent(detail::EventRef ref) noexcept
        : RawMessage{static_cast<const detail::MessageRef&>(ref)}, block_{ref.block} {}
    RawEvent(const RawEvent& other);
    RawEvent& operator=(const RawEvent& other);
    ~RawEvent() = default;

    [[nodiscard]] StreamId stream() const { return StreamId::parse(RawMessage::key()); }

    /// The two parts of stream(), without a copy.
    [[nodiscard]] std::string_view ns() const noexcept;
    [[nodiscard]] std::string_view key() const noexcept;

    [[nodiscard]] Position position() const;

    /// Whether it was published as a U, which must have a type_name.
    template <Payload U>
        requires(!type_name<U>.empty())
    [[nodiscard]] bool is() const {
        return type() == type_name<U>;
    }

    /// Throws what the codec throws.
    template <Payload U>
    [[nodiscard]] U as() const {
        return Codec<U>::decode(body());
    }

private:
    explicit RawEvent(std::shared_ptr<const Block> block);

    const Block* block_;
    std::shared_ptr<const Block> owner_;
};

/// An event and its decoded payload.
template <Payload T>
class Event : public RawEvent {
public:
    /// Makes an event by hand, for a test of a handler.
    Event(const StreamId& stream, const T& payload, const Envelope& envelope = {})
        : RawEvent{stream, Codec<T>::encode(payload), envelope}, payload_(Codec<T>::decode(body())) {}

    explicit Event(detail::EventRef ref) : RawEvent{ref}, payload_(Codec<T>::decode(body())) {}

    [[nodiscard]] const T& payload() const noexcept { return payload_; }

private:
    T payload_;
};

/// The mark that a producer left with Stream::end or Stream::fail.
struct StreamEnd {
    StreamId stream;
    Position position;
    std::optional<std::string> error;  ///< the reason, if it failed
};

}  // namespace millrace
