#pragma once

#include <array>
#include <cstdint>
#include <millrace/adapter/frame.hpp>
#include <string>
#include <string_view>

#include "core/buffers.hpp"
#include "core/wire.hpp"

namespace millrace::detail {

/// The low bits of the number that opens a record. The bits above them are its size.
namespace record {
inline constexpr std::uint64_t shared = 1;  ///< not a message, but fields for those that follow
inline constexpr std::uint64_t has_key = 2;
inline constexpr std::uint64_t has_fields = 4;
inline constexpr unsigned flag_bits = 3;
}  // namespace record

/// A message ready to be added to a frame.
struct Draft {
    std::string_view body;
    std::string_view key{};
    std::string_view fields{};

    [[nodiscard]] std::size_t size() const noexcept { return body.size() + key.size() + fields.size(); }
};

class FrameBuilder {
public:
    /// For an empty builder.
    void reserve(std::size_t bytes) {
        records_ = take_buffer(bytes);
        records_.clear();
    }

    /// Sets the fields that the messages added from now on share.
    void share(std::string_view fields) {
        Writer{records_}.number(fields.size() << record::flag_bits | record::shared).raw(fields);
    }

    void add(const Draft& draft, std::uint32_t serial) {
        const std::uint64_t flags =
            (draft.key.empty() ? 0 : record::has_key) | (draft.fields.empty() ? 0 : record::has_fields);
        std::array<char, 2 * max_varint_size> head;  // NOLINT(*-member-init): written before it is read
        const char* end = put_varint(put_varint(head.data(), draft.body.size() << record::flag_bits | flags), serial);
        Writer out{records_};
        out.raw({head.data(), end});
        if (!draft.key.empty()) {
            out.text(draft.key);
        }
        if (!draft.fields.empty()) {
            out.text(draft.fields);
        }
        out.raw(draft.body);
        ++count_;
    }

    /// Adds another frame's message, unchanged.
    void copy(const Frame& frame, std::uint32_t index);

    [[nodiscard]] std::uint32_t count() const noexcept { return count_; }
    [[nodiscard]] std::size_t bytes() const noexcept { return records_.size(); }

    /// Leaves the builder empty.
    [[nodiscard]] FramePtr finish();

private:
    std::string records_;
    std::uint32_t count_ = 0;
    std::string copied_shared_;
};

/// A frame of just these messages.
[[nodiscard]] FramePtr frame_of(const Slice& slice);

}  // namespace millrace::detail
