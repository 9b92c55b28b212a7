#include "transports/log/log_partitions.hpp"

#include "transports/log/frame_loader.hpp"
#include "transports/log/frame_search.hpp"

namespace millrace::log {
namespace {

std::shared_ptr<Block> block_of(Range range) {
    auto block = std::make_shared<Block>();
    block->first = range.first;
    block->end = range.end;
    return block;
}

}  // namespace

template <class Call>
auto LogPartitions::with_log(std::string_view queue, Instant deadline, Call call) {
    try {
        return call(engine_->catalog.resolve(queue, deadline));
    } catch (const UnknownLog&) {
        engine_->catalog.forget(queue);
        throw;
    }
}

LogStatus LogPartitions::status(std::string_view queue, Instant deadline) {
    std::vector<LogStatus> found = engine_->storage->list(queue, deadline);
    return found.empty() ? LogStatus{} : std::move(found.front());
}

Partitions::Bounds LogPartitions::bounds(std::string_view queue, Instant deadline) {
    const LogStatus found = status(queue, deadline);
    return {found.floor.sequence, found.head.sequence, found.head.offset - found.floor.offset};
}

std::vector<std::shared_ptr<Block>> LogPartitions::read(std::string_view queue, std::uint64_t from,
                                                        std::size_t max_bytes, Instant deadline) {
    return with_log(queue, deadline, [&](LogId log) {
        std::vector<std::shared_ptr<Block>> blocks;
        std::uint64_t next = from;
        const auto add = [&](const StoredFrame& stored) {
            if (stored.begin.sequence > next) {
                blocks.push_back(block_of({next, stored.begin.sequence}));
            }
            LoadedFrame loaded = decode(log, stored);
            Block& block = *blocks.emplace_back(block_of(loaded.range));
            block.frame = std::move(loaded.frame);
            block.damage = std::move(loaded.damage);
            block.at = stored.at;
            next = block.end;
        };
        engine_->storage->read(log, {from, UINT64_MAX}, max_bytes, add, deadline);
        if (blocks.empty()) {
            // What lies below a head is there or gone for good, so a second look that finds nothing shows a gap.
            if (const std::uint64_t head = status(queue, deadline).head.sequence; head > from) {
                engine_->storage->read(log, {from, UINT64_MAX}, max_bytes, add, deadline);
                if (blocks.empty()) {
                    blocks.push_back(block_of({from, head}));
                }
            }
        }
        return blocks;
    });
}

std::optional<Timestamp> LogPartitions::time_of(std::string_view queue, std::uint64_t sequence, Instant deadline) {
    return with_log(queue, deadline, [&](LogId log) {
        const auto frame = first_frame(*engine_->storage, log, {sequence, sequence + 1}, deadline);
        return frame ? std::optional{frame->at} : std::nullopt;
    });
}

std::uint64_t LogPartitions::seek_time(std::string_view queue, Timestamp time, Instant deadline) {
    const LogStatus found = status(queue, deadline);
    const auto earlier = [time](const StoredFrame& frame) { return frame.at < time; };
    return partition_point(*engine_->storage, found.info.id, found.floor, found.head, earlier, deadline).sequence;
}

std::uint64_t LogPartitions::seek_bytes(std::string_view queue, std::uint64_t bytes, Instant deadline) {
    const LogStatus found = status(queue, deadline);
    const auto too_much = [&](const StoredFrame& frame) { return frame.begin.offset + bytes < found.head.offset; };
    return partition_point(*engine_->storage, found.info.id, found.floor, found.head, too_much, deadline).sequence;
}

void LogPartitions::trim(std::string_view queue, std::uint64_t sequence, Instant deadline) {
    with_log(queue, deadline, [&](LogId log) {
        engine_->storage->trim(log, {mark_at_or_below(*engine_->storage, log, sequence, deadline)}, deadline);
    });
    engine_->janitor.note_activity();
}

std::shared_ptr<void> LogPartitions::watch(std::string_view queue, std::function<void()> wake, Instant deadline) {
    auto bell = std::make_shared<Doorbell>(std::move(wake), false);
    engine_->watcher.watch(engine_->catalog.resolve(queue, deadline), bell);
    return bell;
}

}  // namespace millrace::log
