#include "core/frame_builder.hpp"

#include <utility>

namespace millrace::detail {

void FrameBuilder::copy(const Frame& frame, std::uint32_t index) {
    const Frame::Entry& entry = frame.entry(index);
    const std::string_view shared = frame.slice(entry.shared_at, entry.shared_size);
    if (shared != copied_shared_) {
        copied_shared_ = shared;
        share(shared);
    }
    add({.body = frame.slice(entry.body_at, entry.body_size),
         .key = frame.slice(entry.key_at, entry.key_size),
         .fields = frame.slice(entry.own_at, entry.own_size)},
        entry.serial);
}

FramePtr FrameBuilder::finish() {
    copied_shared_.clear();
    if (records_.capacity() / 4 > records_.size()) {
        // Budgets count a frame's size, so it must not hold much more.
        recycle_buffer(std::exchange(records_, std::string{records_}));
    }
    return std::make_shared<const Frame>(std::exchange(records_, {}), std::exchange(count_, 0));
}

FramePtr frame_of(const Slice& slice) {
    if (slice.count == slice.frame->count()) {
        return slice.frame;
    }
    FrameBuilder builder;
    for (std::uint32_t index = slice.first; index < slice.first + slice.count; ++index) {
        builder.copy(*slice.frame, index);
    }
    return builder.finish();
}

}  // namespace millrace::detail
