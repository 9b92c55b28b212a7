#include "transports/memory/memory_storage.hpp"

#include <algorithm>

namespace millrace::memory {

using log::LogId;

bool MemoryStorage::Log::has_room(std::uint64_t bytes) const noexcept {
    return log::has_room(head.offset - floor.offset, bytes, options.max_bytes);
}

void MemoryStorage::Log::add(const FramePtr& frame, Timestamp now) {
    const log::Mark begin = std::exchange(head, {head.sequence + frame->count(), head.offset + frame->bytes()});
    frames.emplace_hint(frames.end(), head.sequence, log::StoredFrame{begin, head, now, {}, frame});
}

log::Storage::Traits MemoryStorage::traits() const {
    return {.capabilities = {.durable = false}, .shared = false, .trim_bytes = std::uint64_t{1} << 20U};
}

log::LogInfo MemoryStorage::declare(std::string_view name, const QueueOptions* options, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    const auto [named, created] = ids_.emplace(name, last_id_ + 2);
    last_id_ += created ? 2 : 0;
    Log& log = logs_[named->second];
    if (options != nullptr) {
        log.options = *options;
    }
    return {named->second, log.options};
}

void MemoryStorage::remove(LogId id, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    logs_.erase(id);
    std::erase_if(ids_, [id](const auto& named) { return named.second == id; });
}

std::vector<log::LogStatus> MemoryStorage::list(std::optional<std::string_view> name, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    std::vector<log::LogStatus> found;
    const auto [first, last] = name ? ids_.equal_range(*name) : std::pair{ids_.begin(), ids_.end()};
    for (auto named = first; named != last; ++named) {
        const Log& log = find(named->second);
        found.push_back({named->first, {named->second, log.options}, log.floor, log.head, !log.deferred.empty()});
    }
    return found;
}

log::Deferred MemoryStorage::count_deferred(LogId id, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    const Timestamp now = scheduler_->wall_time();
    log::Deferred deferred;
    for (const auto& [due, frame] : find(id).deferred) {
        (due <= now ? deferred.due : deferred.later) += frame->count();
    }
    return deferred;
}

// No answer is ever lost here, so no append comes twice.
std::optional<log::LogInfo> MemoryStorage::append(const log::Append& append, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    for (const auto& [id, bytes] : append.bytes_by_log()) {
        if (const Log& log = find(id); bytes > 0 && !log.has_room(bytes)) {
            return log::LogInfo{id, log.options};
        }
    }
    const auto exact = scheduler_->exact_wall_time();
    const Timestamp now = std::chrono::floor<Duration>(exact);
    for (const log::Append::Part& part : append.parts) {
        if (part.deferred()) {
            find(part.log).deferred.emplace(part.due(exact), part.part->frame);
        } else {
            find(part.log).add(part.part->frame, now);
        }
    }
    return std::nullopt;
}

void MemoryStorage::read(LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
                         Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    const Log& log = find(id);
    std::size_t bytes = 0;
    for (auto at = log.frames.upper_bound(range.first); at != log.frames.end() && at->second.range().overlaps(range);
         ++at) {
        visit(at->second);
        bytes += at->second.frame->bytes();
        if (bytes >= max_bytes) {
            break;
        }
    }
}

log::JournalReply MemoryStorage::journal(LogId id, const log::JournalCall& call, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Log& log = find(id);
    log::JournalReply reply{.version = log.journal.empty() ? 0 : log.journal.back().version,
                            .head = log.head.sequence,
                            .now = scheduler_->wall_time(),
                            .entries = {}};
    if (call.writes(reply.version, reply.head)) {
        log.journal.push_back({++reply.version, call.token, reply.now, reply.head, std::string{call.data}});
    }
    reply.entries.assign(std::ranges::lower_bound(log.journal, call.since, {}, &log::JournalEntry::version),
                         log.journal.end());
    return reply;
}

std::string MemoryStorage::snapshot(LogId id, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    return find(id).snapshot;
}

void MemoryStorage::trim(LogId id, const log::Trim& trim, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Log& log = find(id);
    if (trim.snapshot) {
        const auto entry = std::ranges::find(log.journal, trim.snapshot->token, &log::JournalEntry::token);
        if (entry == log.journal.end()) {
            return;
        }
        log.journal.erase(log.journal.begin(), entry);
        log.snapshot = trim.snapshot->state;
    }
    if (trim.floor.sequence > log.floor.sequence) {
        log.floor = trim.floor;
    }
    for (auto at = log.frames.begin(); at != log.frames.end() && at->first <= log.floor.sequence;) {
        at = trim.pins(at->second.range()) ? std::next(at) : log.frames.erase(at);
    }
}

log::Relayed MemoryStorage::relay(LogId id, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Log& log = find(id);
    const Timestamp now = scheduler_->wall_time();
    log::Relayed relayed;
    for (auto first = log.deferred.begin(); first != log.deferred.end(); first = log.deferred.erase(first)) {
        relayed.full = first->first <= now && !log.has_room(first->second->bytes());
        if (first->first > now || relayed.full) {
            relayed.next = first->first - now;
            break;
        }
        log.add(first->second, now);
        relayed.moved = true;
    }
    return relayed;
}

MemoryStorage::Log& MemoryStorage::find(LogId id) {
    const auto found = logs_.find(id);
    if (found == logs_.end()) {
        throw log::UnknownLog{};
    }
    return found->second;
}

}  // namespace millrace::memory
