#pragma once

// The short way to an adapter: three blocking calls, of which make_back_end() makes a whole back end.

#include <cstdint>
#include <memory>
#include <millrace/adapter/driver.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// A queue service that hides a received message for a while, and deletes it when told to.
/// Calls come from any thread, and end by their deadline. A failure is thrown, never returned as an empty read:
/// Unavailable if nothing changed, OutcomeUnknown if something may have, else another Error.
class SimpleQueue {
public:
    struct Received {
        std::string bytes;
        std::uint64_t sequence = 0;  ///< rises along a queue, and stays the same when the message comes again
        std::string receipt{};       ///< whatever complete() needs
        std::string part{};          ///< see Position::part
        bool redelivered = false;
        bool lost = false;  ///< set by extend()
    };

    virtual ~SimpleQueue() = default;

    /// Returns once all the messages are durable, in this order. Creates the queue if need be. A message is any bytes.
    virtual void send(std::string_view queue, std::span<const std::string> messages, Instant deadline) = 0;

    /// Up to `most` of the oldest visible messages, in order, which are then hidden for `lease`. It does not wait.
    /// A queue that does not exist is empty.
    [[nodiscard]] virtual std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease,
                                                        Instant deadline) = 0;

    /// Deletes messages. Their `bytes` are empty here. One that is gone, or whose receipt is stale, is no error.
    virtual void complete(std::string_view queue, std::span<const Received> messages, Instant deadline) = 0;

    /// Optional; see SimpleQueueOptions::extends. Hides messages for `lease` from now, which if zero shows them
    /// again. It may change their receipts. One that is gone, or whose receipt is stale, it leaves and marks `lost`.
    virtual void extend(std::string_view /*queue*/, std::span<Received> /*messages*/, Duration /*lease*/,
                        Instant /*deadline*/) {}
};

/// Turns messages into a back end's bytes and back. Replace it to read or write a foreign wire format.
/// Parked messages and the marks that end streams do not pass through it. Calls come from any thread.
class DataAdapter {
public:
    struct Decoded {
        std::string body;
        Envelope envelope{};  ///< for an event of a stream, the key is `NAMESPACE/KEY`
    };

    virtual ~DataAdapter() = default;

    /// What it leaves out of the envelope is lost. Without the attempt, a queue's retries never run out.
    [[nodiscard]] virtual std::string encode(const RawMessage& message) const = 0;

    /// One wire message may hold several events. If this throws, the bytes are parked as they are.
    [[nodiscard]] virtual std::vector<Decoded> decode(std::string_view bytes) const = 0;
};

struct SimpleQueueOptions {
    bool durable = true;
    /// It implements extend(). Without that, a message that is held for longer than its lease is delivered again.
    bool extends = false;
    std::size_t max_message_bytes = SIZE_MAX;  ///< of one message, encoded; some is kept for the envelope
    std::size_t max_batch = 100;               ///< messages in one call
    Duration slowest_poll{100};
    std::shared_ptr<const DataAdapter> data_adapter{};  ///< default: a checksummed frame of one message
};

/// Adds batching, polling, lease renewal and settlement and, given the URL's `store=`, delays.
[[nodiscard]] BackEnd make_back_end(std::shared_ptr<SimpleQueue> queue, const Services& services,
                                    SimpleQueueOptions options = {});

}  // namespace millrace
