#include "transports/log/inspection.hpp"

#include <algorithm>

#include "transports/log/frame_loader.hpp"
#include "transports/log/frame_search.hpp"

namespace millrace::log {
namespace {

constexpr std::size_t peek_step_bytes = std::size_t{4} << 20U;

std::vector<Range> unsettled(const Replica& replica) {
    std::vector<Range> ranges;
    for (const Ledger::Span& span : replica.ledger().spans()) {
        ranges.push_back(span.range);
    }
    if (replica.ledger().cursor() < replica.head()) {
        ranges.push_back({replica.ledger().cursor(), replica.head()});
    }
    return ranges;
}

}  // namespace

QueueStats describe_queue(Engine& engine, const LogStatus& status, Instant deadline) {
    QueueStats stats{.name = status.name, .options = status.info.options};
    if (status.head.sequence == 0 && !status.has_deferred) {
        return stats;
    }
    // A message can go either way between the deferred table and the log while they are read. Counting before and
    // after may count it twice, but does not miss it.
    const Deferred before = status.has_deferred ? engine.storage->count_deferred(status.info.id, deadline) : Deferred{};
    Replica replica = engine.replica(status.info.id);
    replica.sync(deadline);
    const Deferred after = engine.storage->count_deferred(status.info.id, deadline);
    const Deferred deferred = after.due + after.later >= before.due + before.later ? after : before;
    stats.ready = deferred.due;
    stats.scheduled = deferred.later;
    const Ledger& ledger = replica.ledger();
    stats.dropped = ledger.dropped();
    for (const Ledger::Worker& worker : ledger.workers()) {
        if (replica.time() < worker.renewed + worker.lease) {
            ++stats.workers;
            for (const Ledger::Span& span : ledger.spans()) {
                stats.in_flight += span.owner == worker.id ? span.range.size() : 0;
            }
        }
    }
    const std::vector<Range> ranges = unsettled(replica);
    for (const Range& range : ranges) {
        stats.ready += range.size();
    }
    stats.ready -= stats.in_flight;
    const auto oldest =
        ranges.empty() ? std::nullopt
                       : first_frame(*engine.storage, status.info.id, {ranges.front().first, replica.head()}, deadline);
    if (oldest) {
        stats.oldest_age = std::max(replica.time() - oldest->at, Duration::zero());
        stats.bytes = status.head.offset - std::clamp(oldest->begin.offset, status.floor.offset, status.head.offset);
    }
    return stats;
}

std::vector<Slice> peek_queue(Engine& engine, LogId log, std::size_t count, Instant deadline) {
    if (engine.storage->relay(log, deadline).moved) {
        engine.changed({log, new_messages});
    }
    Replica replica = engine.replica(log);
    replica.sync(deadline);
    FrameLoader loader{*engine.storage, log};
    std::vector<Slice> slices;
    for (Range range : unsettled(replica)) {
        while (count > 0 && range.first < range.end) {
            const Range wanted{range.first, range.first + std::min<std::uint64_t>(range.size(), count)};
            range.first = wanted.end;
            for (const LoadedFrame& loaded : loader.load(wanted, peek_step_bytes, deadline)) {
                slices.push_back(loaded.damage.empty() ? loaded.slice(wanted) : Slice{loaded.frame, 0, 1});
                count -= slices.back().count;
                range.first = loaded.damage.empty() ? std::min(loaded.range.end, wanted.end) : loaded.range.end;
            }
        }
    }
    return slices;
}

}  // namespace millrace::log
