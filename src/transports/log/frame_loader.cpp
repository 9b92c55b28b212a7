#include "transports/log/frame_loader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millrace::log {

LoadedFrame decode(LogId log, const StoredFrame& stored) {
    const Range range = stored.range();
    try {
        FramePtr frame = stored.frame ? stored.frame : Frame::unpack(stored.packed);
        if (frame->count() != range.size()) {
            throw DecodeError{"the frame's count does not match its row's"};
        }
        return {range, std::move(frame), {}};
    } catch (const DecodeError& error) {
        Envelope envelope;
        envelope.id = fmt::format("corrupt-frame-{}-{}", log, range.first);
        envelope.type = "millrace.corrupt-frame";
        envelope.content_type = "application/vnd.millrace.frame";
        envelope.first_seen = stored.at;
        return {range, Frame::of(stored.packed, envelope),
                fmt::format("corrupt frame of messages {} to {}: {}", range.first, range.end - 1, error.what())};
    }
}

Slice LoadedFrame::slice(Range wanted) const {
    const std::uint64_t first = std::max(wanted.first, range.first);
    return {frame, static_cast<std::uint32_t>(first - range.first),
            static_cast<std::uint32_t>(std::min(wanted.end, range.end) - first)};
}

std::vector<LoadedFrame> FrameLoader::load(Range range, std::size_t max_bytes, Instant deadline) {
    std::vector<LoadedFrame> frames;
    if (kept_ && kept_->range.overlaps({range.first, range.first + 1})) {
        range.first = kept_->range.end;
        frames.push_back(*kept_);
    }
    if (range.first < range.end) {
        storage_->read(
            log_, range, std::max<std::size_t>(max_bytes, 1),
            [&](const StoredFrame& stored) { frames.push_back(decode(log_, stored)); }, deadline);
    }
    kept_.reset();
    if (!frames.empty() && frames.back().range.end > range.end) {
        kept_ = frames.back();
    }
    return frames;
}

}  // namespace millrace::log
