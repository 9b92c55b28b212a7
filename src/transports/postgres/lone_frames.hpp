#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "transports/log/storage.hpp"
#include "transports/postgres/connection.hpp"

namespace millrace::postgres {

/// Appends a batch of one frame, as a blocking publish makes, in the least work for the server. While this process
/// is a log's only writer it knows the head, and the append is one plain INSERT.
class LoneFrames {
public:
    /// False if nothing was stored, and the general way must be taken.
    [[nodiscard]] bool append(Connection& connection, log::LogId id, std::uint64_t batch, const Frame& frame);

private:
    struct Head {
        std::int64_t server = 0;  ///< it means nothing on another, which may lack the last frames
        std::size_t segment = 0;
        std::uint64_t base = 0;
        log::Mark mark;
        int run = 0;  ///< appends in a row with no other writer between them
    };

    std::mutex mutex_;
    std::unordered_map<log::LogId, Head> heads_;
};

}  // namespace millrace::postgres
