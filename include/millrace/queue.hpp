#pragma once

#include <memory>
#include <millrace/consumer.hpp>
#include <millrace/handler.hpp>
#include <millrace/publishing.hpp>
#include <millrace/topology.hpp>
#include <optional>
#include <span>
#include <vector>

namespace millrace {

struct PullOptions {
    Retry retry{};
    Duration lease = default_lease;
};

namespace detail {

class Runtime;
class PulledLease;

/// The right to settle one pulled message. Dropping it gives the message back.
class PullHandle {
public:
    explicit PullHandle(std::unique_ptr<PulledLease> lease) noexcept;
    PullHandle(PullHandle&& other) noexcept;
    PullHandle& operator=(PullHandle&& other) noexcept;
    ~PullHandle();

    [[nodiscard]] RawMessage message() const;
    void settle(const Ack& ack);

private:
    std::unique_ptr<PulledLease> lease_;
};

/// Receiving without types.
class RawQueue {
public:
    RawQueue(std::shared_ptr<Runtime> runtime, std::string name, std::uint64_t max_bytes) noexcept
        : runtime_{std::move(runtime)}, name_{std::move(name)}, max_bytes_{max_bytes} {}

    [[nodiscard]] RawPublisher publisher(PayloadKind kind) const;
    Consumer consume(std::unique_ptr<RawHandler> handler, bool batches, const ConsumeOptions& options) const;
    /// Offers messages to `take` until it returns; one that makes it throw is parked as undecodable.
    void pull(Duration timeout, const PullOptions& options, const std::function<void(PullHandle&)>& take) const;
    [[nodiscard]] std::vector<RawMessage> peek(std::size_t count) const;
    [[nodiscard]] QueueStats stats() const;

private:
    std::shared_ptr<Runtime> runtime_;
    std::string name_;
    std::uint64_t max_bytes_;
};

}  // namespace detail

/// One unsettled message, whose lease is renewed while this object lives. Destroying it unsettled releases it.
template <Payload T>
class [[nodiscard]] Pulled : public Message<T> {
public:
    explicit Pulled(detail::PullHandle& handle) : Message<T>{handle.message()}, handle_{std::move(handle)} {}

    /// Both return once the verdict is durable, and throw Unavailable if it could not be made so.
    void accept() { settle(Ack::accept()); }
    void settle(const Ack& ack) { handle_.settle(ack); }

private:
    detail::PullHandle handle_;
};

/// A durable work queue: each message goes to one of the consumers, in any process.
template <Payload T>
class [[nodiscard]] Queue : public Publisher<T> {
public:
    explicit Queue(detail::RawQueue raw)
        : Publisher<T>{raw.publisher(detail::PayloadKind::of<T>())}, raw_{std::move(raw)} {}

    /// Calls `handler` for each message. Returning accepts, throwing retries, or return an Ack.
    /// With concurrency above one, the same handler object is called from several threads.
    template <HandlerOf<Message<T>> F>
    Consumer consume(F handler, const ConsumeOptions& options = {}) const {
        return raw_.consume(std::make_unique<detail::SingleHandler<Message<T>, F>>(std::move(handler)), false, options);
    }

    /// As consume(), with one verdict for each batch. A retried message runs alone on its last attempt.
    template <HandlerOf<std::span<const Message<T>>> F>
    Consumer consume_batch(F handler, const ConsumeOptions& options = {}) const {
        return raw_.consume(std::make_unique<detail::BatchHandler<Message<T>, F>>(std::move(handler)), true, options);
    }

    /// Takes one message, waiting up to `timeout`. Nothing means an empty queue; a failure throws Unavailable.
    [[nodiscard]] std::optional<Pulled<T>> pull(Duration timeout = {}, const PullOptions& options = {}) const {
        std::optional<Pulled<T>> pulled;
        raw_.pull(timeout, options, [&pulled](detail::PullHandle& handle) { pulled.emplace(handle); });
        return pulled;
    }

    /// The oldest unsettled messages, ready or in flight, left as they are.
    [[nodiscard]] std::vector<RawMessage> peek(std::size_t count = 10) const { return raw_.peek(count); }

    [[nodiscard]] QueueStats stats() const { return raw_.stats(); }

private:
    detail::RawQueue raw_;
};

}  // namespace millrace
