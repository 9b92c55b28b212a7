#include "transports/log/room.hpp"

#include "transports/log/frame_search.hpp"

namespace millrace::log {
namespace {

/// Dropping a little more than is needed spares the next appends all this work.
constexpr std::uint64_t slack_parts = 16;

}  // namespace

bool make_room(Engine& engine, std::string_view queue, std::uint64_t bytes, Instant deadline) {
    const std::vector<LogStatus> found = engine.storage->list(queue, deadline);
    if (found.empty()) {
        return true;
    }
    const LogStatus& status = found.front();
    const QueueOptions& options = status.info.options;
    const auto fits = [&](Mark floor, std::uint64_t limit) {
        return floor.offset >= status.head.offset || has_room(status.head.offset - floor.offset, bytes, limit);
    };
    if (fits(status.floor, options.max_bytes)) {
        return true;
    }
    Replica replica = engine.replica(status.info.id);
    replica.sync(deadline);
    const Mark floor =
        mark_at_or_below(*engine.storage, status.info.id, replica.ledger().floor(replica.time()), deadline);
    if (!fits(floor, options.max_bytes)) {
        if (options.when_full != WhenFull::drop_oldest) {
            return false;
        }
        const std::uint64_t target = options.max_bytes - (options.max_bytes / slack_parts);
        const Mark kept = partition_point(
            *engine.storage, status.info.id, status.floor, status.head,
            [&](const StoredFrame& frame) { return !fits(frame.begin, target); }, deadline);
        replica.write({.worker = random_id(*engine.services.scheduler), .drop_below = kept.sequence}, deadline);
    }
    replica.checkpoint(deadline);
    return true;
}

}  // namespace millrace::log
