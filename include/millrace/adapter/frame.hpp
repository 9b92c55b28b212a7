#pragma once

#include <cstdint>
#include <memory>
#include <millrace/message.hpp>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// An immutable, shared batch of messages: the unit that is sent, stored and delivered.
class Frame : public std::enable_shared_from_this<Frame> {
public:
    /// Where a message's parts lie in the frame's records.
    struct Entry {
        std::uint32_t shared_at, shared_size;  ///< the fields that it shares with its neighbours
        std::uint32_t key_at, key_size;
        std::uint32_t own_at, own_size;  ///< its own fields, which win over the shared ones
        std::uint32_t body_at, body_size;
        std::uint32_t serial;  ///< completes the shared id prefix
    };

    /// Checks and indexes `records`. Throws DecodeError.
    Frame(std::string records, std::uint32_t count);
    ~Frame();

    /// Reads what packed() made. Throws DecodeError if the checksum, version or structure is wrong.
    [[nodiscard]] static std::shared_ptr<const Frame> unpack(std::string_view stored);

    /// A frame of one message, for an adapter whose wire format has no batches.
    [[nodiscard]] static std::shared_ptr<const Frame> of(std::string_view body, const Envelope& envelope);

    /// The stored form: versioned, checksummed, and compressed where that pays. Made once, on first use.
    [[nodiscard]] std::string_view packed() const;

    [[nodiscard]] std::uint32_t count() const noexcept { return static_cast<std::uint32_t>(entries_.size()); }

    /// The size before compression.
    [[nodiscard]] std::size_t bytes() const noexcept { return records_.size(); }

    /// A view that is valid while the frame is.
    [[nodiscard]] RawMessage message(std::uint32_t index) const noexcept {
        return RawMessage{detail::MessageRef{this, index}};
    }

    [[nodiscard]] const Entry& entry(std::uint32_t index) const noexcept { return entries_[index]; }

    [[nodiscard]] std::string_view slice(std::uint32_t at, std::uint32_t size) const noexcept {
        return {records_.data() + at, size};
    }

private:
    std::string records_;
    std::vector<Entry> entries_;
    mutable std::once_flag packing_;
    mutable std::string packed_;
};

using FramePtr = std::shared_ptr<const Frame>;

/// Some neighbouring messages of a frame.
struct Slice {
    FramePtr frame;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

}  // namespace millrace
