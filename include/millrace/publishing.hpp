#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <millrace/codec.hpp>
#include <millrace/envelope.hpp>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace millrace {

class RawMessage;

/// Any time of the system clock, rounded up to a millisecond.
struct DueTime {
    template <class Unit>
    DueTime(std::chrono::sys_time<Unit> exact) : time{std::chrono::ceil<Duration>(exact)} {}  // NOLINT(*-explicit-*)

    Timestamp time;
};

/// What to put in a message's envelope. An empty field takes its default.
struct PublishOptions {
    std::string key{};
    std::string routing_key{};    ///< what an exchange routes by
    Duration delay{};             ///< not delivered sooner than this after the publish
    std::optional<DueTime> at{};  ///< not delivered before this time, on the back end's clock
    std::string id{};             ///< default: unique, in the form of a UUID
    std::string type{};           ///< default: its type_name, else the routing key, else the destination's name
    std::int32_t version = 1;
    std::string correlation{};   ///< default: that of the message being handled, else the id
    std::string content_type{};  ///< default: the codec's
    Headers headers{};
    /// The message to inherit correlation, causation and context from. Default: the one that this thread is
    /// handling. Set it in a batch handler, after pull(), or on a thread of your own.
    const RawMessage* cause = nullptr;
};

struct PublishLimits {
    std::size_t max_message_bytes = std::size_t{16} << 20U;  ///< of a body; at most 256 MiB
    std::size_t max_outstanding_messages = 262'144;          ///< unconfirmed; over either limit a publish waits
    std::size_t max_outstanding_bytes = std::size_t{16} << 20U;
    Duration confirm_timeout = std::chrono::seconds{30};
};

namespace detail {
class Chunk;
class Outlet;
}  // namespace detail

/// The outcome of an asynchronous publish. If nobody looks at a failure, Bus::flush or Bus::close throws it.
class [[nodiscard]] Confirm {
public:
    Confirm(std::shared_ptr<detail::Chunk> chunk, std::uint32_t index) noexcept
        : chunk_{std::move(chunk)}, index_{index} {}

    /// Returns once the message is durable. Throws Refused or OutcomeUnknown.
    void wait() const;

    /// True once wait() would not block.
    [[nodiscard]] bool ready() const;

    /// Calls `callback` once, with null or with the failure, on the bus's callback thread. It should be brief.
    void then(std::function<void(std::exception_ptr)> callback) const;

    /// Says that this confirm will not be looked at: a failure goes to Bus::flush or Bus::close.
    void detach() const noexcept {}

private:
    std::shared_ptr<detail::Chunk> chunk_;
    std::uint32_t index_;
};

namespace detail {

/// What a codec says of all its messages.
struct PayloadKind {
    std::string_view content_type;
    std::string_view type;

    template <Payload T>
    [[nodiscard]] static constexpr PayloadKind of() noexcept {
        return {Codec<T>::content_type, type_name<T>};
    }
};

struct Encoded {
    std::string body;
    PublishOptions options;
};

/// Publishing without types.
class RawPublisher {
public:
    /// Gathers the confirms of one publish_batch call.
    class Batch;

    explicit RawPublisher(std::shared_ptr<const Outlet> outlet) noexcept : outlet_{std::move(outlet)} {}

    /// Gives every message this key.
    RawPublisher(std::shared_ptr<const Outlet> outlet, std::string key);

    void publish(std::string_view body, const PublishOptions* options) const;
    Confirm publish_async(std::string_view body, const PublishOptions* options) const;
    [[nodiscard]] std::optional<Confirm> try_publish(std::string_view body, const PublishOptions* options) const;
    void publish_batch(const std::function<void(Batch&)>& fill, const PublishOptions* options) const;
    static void add(Batch& batch, std::string_view body);

    /// In one frame.
    void publish_together(std::span<const Encoded> messages) const;

    /// Marks the end of the key's stream.
    void publish_mark(std::optional<std::string_view> error) const;

    [[nodiscard]] const std::string& name() const noexcept;
    [[nodiscard]] const std::string& key() const noexcept { return key_; }
    [[nodiscard]] std::uint32_t partition() const noexcept { return partition_; }

private:
    std::shared_ptr<const Outlet> outlet_;
    std::string key_;
    std::uint32_t partition_ = 0;
};

}  // namespace detail

/// The sending side of a queue or an exchange. Cheap to copy, and safe to share between threads.
/// What one thread publishes to one destination without a delay is stored in the order of its calls.
template <Payload T>
class [[nodiscard]] Publisher {
public:
    explicit Publisher(detail::RawPublisher raw) noexcept : raw_{std::move(raw)} {}

    [[nodiscard]] const std::string& name() const noexcept { return raw_.name(); }

    /// Returns once the message is durable. Throws Refused or OutcomeUnknown.
    void publish(const T& payload) const { raw_.publish(Codec<T>::encode(payload), nullptr); }
    void publish(const T& payload, const PublishOptions& options) const {
        raw_.publish(Codec<T>::encode(payload), &options);
    }

    /// Returns at once, unless the PublishLimits on outstanding messages make it wait.
    Confirm publish_async(const T& payload) const { return raw_.publish_async(Codec<T>::encode(payload), nullptr); }
    Confirm publish_async(const T& payload, const PublishOptions& options) const {
        return raw_.publish_async(Codec<T>::encode(payload), &options);
    }

    /// As publish_async, but returns nothing where that would wait, or while publishing is paused.
    [[nodiscard]] std::optional<Confirm> try_publish(const T& payload, const PublishOptions& options = {}) const {
        return raw_.try_publish(Codec<T>::encode(payload), &options);
    }

    /// Returns once every message is durable. It is not a transaction: after a failure, some may be stored.
    template <std::ranges::input_range Range>
        requires std::convertible_to<std::ranges::range_reference_t<Range>, T>
    void publish_batch(Range&& payloads, const PublishOptions& options = {}) const {
        raw_.publish_batch(
            [&payloads](detail::RawPublisher::Batch& batch) {
                for (auto&& payload : payloads) {
                    detail::RawPublisher::add(batch, Codec<T>::encode(payload));
                }
            },
            &options);
    }

protected:
    [[nodiscard]] const detail::RawPublisher& raw() const noexcept { return raw_; }

private:
    detail::RawPublisher raw_;
};

}  // namespace millrace
