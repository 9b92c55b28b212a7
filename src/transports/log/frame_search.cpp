#include "transports/log/frame_search.hpp"

namespace millrace::log {

std::optional<StoredFrame> first_frame(Storage& storage, LogId log, Range range, Instant deadline) {
    std::optional<StoredFrame> found;
    storage.read(
        log, range, 0, [&found](const StoredFrame& frame) { found = {frame.begin, frame.end, frame.at}; }, deadline);
    return found;
}

Mark mark_at_or_below(Storage& storage, LogId log, std::uint64_t sequence, Instant deadline) {
    const auto frame = sequence == 0 ? std::nullopt : first_frame(storage, log, {sequence - 1, sequence}, deadline);
    if (!frame) {
        return {};
    }
    return frame->end.sequence == sequence ? frame->end : frame->begin;
}

Mark partition_point(Storage& storage, LogId log, Mark low, Mark high,
                     const std::function<bool(const StoredFrame&)>& too_early, Instant deadline) {
    Range unknown{low.sequence, high.sequence};
    while (unknown.first < unknown.end) {
        const std::uint64_t middle = unknown.first + (unknown.size() / 2);
        const auto frame = first_frame(storage, log, {middle, unknown.end}, deadline);
        if (!frame) {
            unknown.end = middle;
        } else if (too_early(*frame)) {
            unknown.first = frame->end.sequence;
        } else {
            high = frame->begin;
            unknown.end = std::min(middle, frame->begin.sequence);
        }
    }
    return high;
}

}  // namespace millrace::log
