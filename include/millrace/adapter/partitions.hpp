#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/adapter/frame.hpp>
#include <millrace/position.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// The events of a partition that are numbered [first, end): one frame, or a range that cannot be read.
struct Block : std::enable_shared_from_this<Block> {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    FramePtr frame;      ///< null for a gap; for a damaged frame, one message whose body is its stored bytes
    std::string damage;  ///< why the frame cannot be read
    Timestamp at{};      ///< when it was stored; it never falls along a partition
    std::string domain;  ///< of its positions; the runtime sets it

    /// Set where `first` and `end` are only this process's count: the back end's number for the whole block.
    std::optional<std::uint64_t> sequence;
    std::string part;               ///< see Position::part
    std::uint32_t first_index = 0;  ///< of its first event within that message

    [[nodiscard]] bool readable() const noexcept { return frame && damage.empty(); }

    [[nodiscard]] Position position(std::uint32_t index) const {
        return sequence ? Position{domain, *sequence, first_index + index, part} : Position{domain, first + index};
    }

    [[nodiscard]] std::size_t bytes() const noexcept {
        return sizeof(Block) + (frame ? sizeof(Frame) + frame->bytes() + (frame->count() * sizeof(Frame::Entry)) : 0);
    }
};

using BlockPtr = std::shared_ptr<const Block>;

/// Reading a queue as a retained log, by position: what makes a back end rewindable. Calls are as Transport's.
class Partitions {
public:
    struct Bounds {
        std::uint64_t first = 0;  ///< the oldest event retained
        std::uint64_t next = 0;   ///< the number that the next event will get
        std::uint64_t bytes = 0;
    };

    virtual ~Partitions() = default;

    [[nodiscard]] virtual Bounds bounds(std::string_view queue, Instant deadline) = 0;

    /// The blocks from the one that holds `from`, with no hole between them, until they add up to `max_bytes`.
    /// None means that there is nothing yet. It never passes an event that is still to become visible.
    [[nodiscard]] virtual std::vector<std::shared_ptr<Block>> read(std::string_view queue, std::uint64_t from,
                                                                   std::size_t max_bytes, Instant deadline) = 0;

    /// When an event was stored; nothing if it is not there.
    [[nodiscard]] virtual std::optional<Timestamp> time_of(std::string_view queue, std::uint64_t sequence,
                                                           Instant deadline) = 0;

    /// The first retained event that was stored at `time` or later, else Bounds::next.
    [[nodiscard]] virtual std::uint64_t seek_time(std::string_view queue, Timestamp time, Instant deadline) = 0;

    /// The first event from which at most `bytes` are retained.
    [[nodiscard]] virtual std::uint64_t seek_bytes(std::string_view queue, std::uint64_t bytes, Instant deadline) = 0;

    /// Frees the events below `sequence`, or those of them that it conveniently can.
    virtual void trim(std::string_view queue, std::uint64_t sequence, Instant deadline) = 0;

    /// While the result lives, `wake` is called from any thread when there may be new events. It does not block.
    [[nodiscard]] virtual std::shared_ptr<void> watch(std::string_view queue, std::function<void()> wake,
                                                      Instant deadline) = 0;
};

/// Holds recent blocks for all of a bus's subscribers. It may drop any block at any time. Calls come from any thread.
class StreamCache {
public:
    virtual ~StreamCache() = default;

    /// `partition` is a number that is never reused.
    virtual void put(std::uint64_t partition, BlockPtr block) = 0;

    /// The block that holds `sequence`, or null.
    [[nodiscard]] virtual BlockPtr find(std::uint64_t partition, std::uint64_t sequence) = 0;
};

/// The default: it drops the oldest block first, and never holds more than `max_bytes`.
[[nodiscard]] std::shared_ptr<StreamCache> make_stream_cache(std::size_t max_bytes);

}  // namespace millrace
