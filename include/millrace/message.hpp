#pragma once

#include <cstdint>
#include <memory>
#include <millrace/codec.hpp>
#include <millrace/envelope.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace millrace {

class Frame;

namespace detail {

/// A message's place in a frame that someone else keeps alive.
struct MessageRef {
    const Frame* frame = nullptr;
    std::uint32_t index = 0;
    bool redelivered = false;
    std::uint16_t retries = 0;  ///< attempts made in place, which the stored envelope does not count
};

}  // namespace detail

/// A message with its body undecoded. Fields are read on demand, and views are valid while the message is.
/// A copy may outlive the handler; it keeps in memory the batch that the message came in.
class RawMessage {
public:
    /// Makes a message by hand, for a test of a handler.
    explicit RawMessage(std::string_view body, const Envelope& envelope = {});
    explicit RawMessage(detail::MessageRef ref) noexcept : ref_{ref} {}
    RawMessage(const RawMessage& other);
    RawMessage& operator=(const RawMessage& other);
    ~RawMessage() = default;

    [[nodiscard]] std::string_view body() const noexcept;
    [[nodiscard]] std::string id() const;
    [[nodiscard]] std::string_view type() const;
    [[nodiscard]] std::int32_t version() const;
    [[nodiscard]] std::string correlation() const;
    [[nodiscard]] std::string_view causation() const;
    [[nodiscard]] std::int32_t attempt() const;
    [[nodiscard]] Timestamp first_seen() const;
    [[nodiscard]] std::string_view origin() const;
    [[nodiscard]] std::string_view key() const noexcept;
    [[nodiscard]] std::string_view routing_key() const;
    [[nodiscard]] std::string_view content_type() const;
    [[nodiscard]] std::string_view reason() const;
    [[nodiscard]] std::string_view source() const;
    [[nodiscard]] std::optional<HeaderValue> header(std::string_view name) const;
    [[nodiscard]] Headers headers() const;
    [[nodiscard]] Context context() const;
    [[nodiscard]] Envelope envelope() const;

    /// True if a worker was lost while it held this message, so the work may be partly done.
    [[nodiscard]] bool redelivered() const noexcept { return ref_.redelivered; }

    [[nodiscard]] detail::MessageRef ref() const noexcept { return ref_; }

private:
    detail::MessageRef ref_;
    std::shared_ptr<const Frame> owner_;
};

/// A message and its decoded payload.
template <Payload T>
class Message : public RawMessage {
public:
    /// Makes a message by hand, for a test of a handler.
    explicit Message(const T& payload, const Envelope& envelope = {})
        : RawMessage{Codec<T>::encode(payload), envelope}, payload_(Codec<T>::decode(body())) {}

    /// Both throw what the codec throws.
    explicit Message(const RawMessage& raw) : RawMessage{raw}, payload_(Codec<T>::decode(body())) {}
    explicit Message(detail::MessageRef ref) : RawMessage{ref}, payload_(Codec<T>::decode(body())) {}

    [[nodiscard]] const T& payload() const noexcept { return payload_; }

private:
    T payload_;
};

}  // namespace millrace
