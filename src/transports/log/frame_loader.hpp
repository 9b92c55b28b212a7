#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transports/log/storage.hpp"

namespace millrace::log {

/// A stored frame, decoded.
struct LoadedFrame {
    Range range;
    FramePtr frame;      ///< for a damaged frame, one message whose body is the stored bytes
    std::string damage;  ///< what is wrong with it; empty if nothing

    /// The messages of an undamaged frame that are in `wanted`.
    [[nodiscard]] Slice slice(Range wanted) const;
};

[[nodiscard]] LoadedFrame decode(LogId log, const StoredFrame& stored);

/// Reads and decodes one log's frames. It keeps the last if only part was wanted, since the rest is wanted next.
class FrameLoader {
public:
    FrameLoader(Storage& storage, LogId log) noexcept : storage_{&storage}, log_{log} {}

    /// The frames that overlap `range`, until they add up to `max_bytes`; at least one, if there is any.
    [[nodiscard]] std::vector<LoadedFrame> load(Range range, std::size_t max_bytes, Instant deadline);

    void forget() noexcept { kept_.reset(); }

private:
    Storage* storage_;
    LogId log_;
    std::optional<LoadedFrame> kept_;
};

}  // namespace millrace::log
