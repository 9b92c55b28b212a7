#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/adapter/frame.hpp>
#include <millrace/adapter/partitions.hpp>
#include <millrace/topology.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// What the runtime may know about a back end.
struct Capabilities {
    bool durable = true;
    bool rewindable = false;  ///< Transport::partitions() is not null
    bool delays = false;      ///< it honours SendBatch::Part::due
    bool limits = false;      ///< it honours QueueOptions
    bool inspects = false;    ///< describe(), peek() and remove() work
    bool atomic = false;      ///< a batch is stored whole or not at all, and once however often it is sent
    bool renews = false;      ///< it keeps a lease alive, and ends one at once when a message is given back
    bool isolates = false;    ///< it finds the message that keeps killing its worker
    std::size_t max_message_bytes = SIZE_MAX;
    bool packs_frames = false;   ///< it stores Frame::packed(), so publishers may prepare that on their own threads
    Duration settle_interval{};  ///< how long a few acks should gather before they cost a commit
};

/// When a sent frame becomes visible, on the back end's clock: after `delay`, and not before `at`.
struct Due {
    Duration delay{};
    std::optional<Timestamp> at{};

    [[nodiscard]] bool deferred() const noexcept { return delay > Duration::zero() || at.has_value(); }
    friend bool operator==(const Due&, const Due&) = default;
};

/// Frames to store together. After OutcomeUnknown the same batch is sent again, unchanged but for `resend`.
struct SendBatch {
    struct Part {
        std::string_view queue;
        FramePtr frame;
        Due due{};
        bool spill = false;  ///< its queue is full: keep it aside, and add it when there is room
    };

    std::vector<Part> parts;
    std::uint64_t id = 0;  ///< random
    bool resend = false;
};

/// The answer to a batch that one of its queues has no room for. Nothing of it was stored.
struct Full {
    std::string queue;
    QueueOptions options;
};

/// How much more a consumer can take.
struct Credit {
    std::uint32_t messages = 0;
    std::size_t bytes = 0;   ///< may be exceeded by one frame
    std::uint32_t idle = 0;  ///< how many of those messages would start at once
    bool isolate = false;    ///< it is willing to run one suspect message, and nothing beside it
    bool look = false;       ///< ask the back end, even if no wake-up has come
};

/// Messages numbered from `first`, leased together.
struct Delivery {
    enum class Standing : std::uint8_t {
        fresh,
        redelivered,  ///< a worker was lost while it held them
        isolated,     ///< one message, suspected of killing its workers
        unfit,        ///< not to be handled but parked, for `reason`
    };

    std::uint64_t receipt = 0;
    std::uint64_t first = 0;
    std::vector<Slice> slices;
    Standing standing = Standing::fresh;
    std::string reason{};
    /// Where all the slices came as one message of the back end's: its number and its part of a Position.
    std::optional<std::uint64_t> sequence{};
    std::string part{};
};

/// Some messages of one delivery.
struct ReceiptRange {
    std::uint64_t receipt = 0;
    std::uint64_t first = 0;
    std::uint64_t count = 0;

    friend bool operator==(const ReceiptRange&, const ReceiptRange&) = default;
};

struct Settlement {
    std::vector<ReceiptRange> done;      ///< leave the queue
    std::vector<ReceiptRange> returned;  ///< go back to its front, with no attempt spent
};

struct Turn {
    std::vector<Delivery> deliveries;
    std::vector<std::uint64_t> lost;   ///< receipts whose lease ran out
    Instant call_by = Instant::max();  ///< take another turn by then, to renew leases or because a message is due
    bool drained = false;              ///< there was credit left, and nothing more to deliver
    bool suspects = false;             ///< a message is waiting for Credit::isolate
};

/// One consumer's line to one queue. Its calls block, and never overlap.
class Receiver {
public:
    virtual ~Receiver() = default;

    /// Settles, renews what is still held, and takes more. Called often: it should do nothing when there is nothing
    /// to do. After a throw, the next turn repeats the settlement. A range with a stale receipt is ignored.
    [[nodiscard]] virtual Turn turn(const Settlement& settlement, const Credit& credit, Instant deadline) = 0;

    /// Settles, and gives back all that is still held.
    virtual void close(const Settlement& settlement, Instant deadline) = 0;
};

struct ReceiverOptions {
    Duration lease{};
    /// Asks for a turn. Called from any thread; it does not block.
    std::function<void()> wake;
};

/// A back end's queues. Calls block until their deadline at the latest, and come from any thread.
/// A failure is thrown: Unavailable if nothing changed, OutcomeUnknown if something may have, else another Error.
class Transport {
public:
    virtual ~Transport() = default;

    [[nodiscard]] virtual Capabilities capabilities() const = 0;

    /// Creates the queue if need be, sets its options if given, and returns those in force.
    virtual QueueOptions declare(std::string_view queue, const QueueOptions* options, Instant deadline) = 0;

    /// Removes a queue and its messages. False if there was none.
    virtual bool remove(std::string_view queue, Instant deadline) = 0;

    /// One queue, or all of them by name. It creates none.
    [[nodiscard]] virtual std::vector<QueueStats> describe(std::optional<std::string_view> queue, Instant deadline) = 0;

    /// Returns once all of the batch is durable. Creates the queues that it names.
    [[nodiscard]] virtual std::optional<Full> send(const SendBatch& batch, Instant deadline) = 0;

    /// Does not block: the first turn reaches the back end.
    [[nodiscard]] virtual std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) = 0;

    [[nodiscard]] virtual std::vector<Slice> peek(std::string_view queue, std::size_t count, Instant deadline) = 0;

    [[nodiscard]] virtual Partitions* partitions() { return nullptr; }

    /// Throws UsageError if the calling thread holds something that a send would wait for.
    virtual void check_caller() const {}

    /// Ends background work and disconnects. Later calls may throw Unavailable.
    virtual void close() = 0;
};

}  // namespace millrace
