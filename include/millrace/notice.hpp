#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace millrace {

/// Something that happened in the background and that an operator may want to know.
struct Notice {
    enum class Kind : std::uint8_t {
        disconnected,    ///< the back end cannot be used; Millrace keeps trying
        reconnected,     ///< it can be used again
        polling,         ///< wake-ups from other processes do not arrive, so consumers poll
        lease_lost,      ///< a worker was silent for longer than its lease; others may repeat its messages
        corrupt_frame,   ///< a stored batch failed its checksum, and is kept in `QUEUE.parked`
        gap,             ///< messages that should be in storage are not
        poison,          ///< a message kept killing its worker, and is parked
        halted,          ///< a stream, a key or a subscription waits to be resumed
        expired,         ///< a subscription passed its expiry, and was removed
        publish_failed,  ///< a publish failed, and no caller was left to tell
        error,           ///< any other background failure
    };

    Kind kind;
    std::string text;
    std::string queue{};
    std::uint64_t first = 0;  ///< with corrupt_frame and gap: the sequence numbers [first, first + count)
    std::uint64_t count = 0;
};

/// Called on one of Millrace's threads, one call at a time.
using NoticeHandler = std::function<void(const Notice&)>;

}  // namespace millrace
