#include "runtime/send_queue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/fields.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t batch_bytes = std::size_t{2} << 20U;
constexpr std::size_t batch_chunks = 1000;
constexpr std::size_t failures_kept = 1024;

// A queue takes or refuses a whole batch, and drops whole frames, so a small queue gets small ones.
constexpr std::uint64_t frames_in_queue = 16;
constexpr std::uint64_t batches_in_queue = 4;

std::size_t frame_limit(const Lane& lane) {
    return std::min<std::uint64_t>(frame_bytes, lane.queue_bytes / frames_in_queue);
}

Refused stayed_full(const Lane& lane, Duration timeout) {
    return {Refused::Reason::queue_full,
            fmt::format("the queue {} stayed full for {} ms", quoted(lane.blocked_by), timeout.count())};
}

}  // namespace

SendQueue::SendQueue(std::shared_ptr<const Links> links, const PublishLimits& limits, std::string origin)
    : links_{std::move(links)}, limits_{limits}, origin_{std::move(origin)} {}

std::shared_ptr<Lane> SendQueue::lane(const Destination& destination) {
    const std::lock_guard lock{mutex_};
    if (lanes_.size() >= prune_at_) {
        std::erase_if(lanes_, [](const auto& entry) { return entry.second.use_count() == 1; });
        prune_at_ = (2 * lanes_.size()) + batch_chunks;
    }
    std::shared_ptr<Lane>& lane = lanes_[destination];
    if (!lane) {
        lane = std::make_shared<Lane>(destination);
    }
    return lane;
}

void SendQueue::set_queue_bytes(Lane& lane, std::uint64_t bytes) {
    const std::lock_guard lock{mutex_};
    lane.queue_bytes = bytes;
}

SendQueue::Added SendQueue::add(const std::shared_ptr<Lane>& lane, const Submission& submission) {
    std::unique_lock lock{mutex_};
    if ((closed_ || paused_ || !has_room(*lane)) && !wait_for_room(lock, *lane, submission.may_wait)) [[unlikely]] {
        return {};
    }
    const bool new_chunk = !lane->open;
    if (new_chunk) [[unlikely]] {
        open_chunk(lane, submission.drafts.front().size());
    }
    Added added{{lane->chunks.back()}, new_chunk};
    Chunk& chunk = *added.sent.chunk;
    const std::size_t before = chunk.bytes();
    if (submission.letterhead != nullptr && lane->shared_for != submission.letterhead->serial) [[unlikely]] {
        share_fields(*lane, *submission.letterhead);
    }
    added.sent.first = chunk.count();
    for (const Draft& draft : submission.drafts) {
        chunk.add(draft, submission.watched);
    }
    Load& load = load_of(*lane);
    load.messages += submission.drafts.size();
    load.bytes += chunk.bytes() - before;
    added.sent.end = chunk.count();
    if (chunk.bytes() >= frame_limit(*lane)) [[unlikely]] {
        lane->open = false;
        lane->size_hint = chunk.bytes();
        lock.unlock();
        // Compressing here, not in the sender, overlaps it with the commit in progress.
        if (const FramePtr frame = chunk.frame(); frame && links_->capabilities.packs_frames) {
            std::ignore = frame->packed();
        }
    }
    return added;
}

// What waits for a full queue has an allowance of its own, so that it does not stop publishes to other queues.
inline bool SendQueue::has_room(const Lane& lane) const noexcept {
    const Source source = lane.destination.source;
    const Load& load = loads_[static_cast<std::size_t>(source)];
    const std::size_t messages = limits_.max_outstanding_messages;
    const std::size_t bytes = limits_.max_outstanding_bytes;
    if (load.messages < messages && load.bytes < bytes) [[likely]] {
        return true;
    }
    if (source != Source::user || !lane.blocked_by.empty()) {
        return source == Source::move;
    }
    return load.messages - std::min({blocked_.messages, messages, load.messages}) < messages &&
           load.bytes - std::min({blocked_.bytes, bytes, load.bytes}) < bytes;
}

bool SendQueue::wait_for_room(std::unique_lock<std::mutex>& lock, const Lane& lane, bool may_wait) {
    const auto is_paused = [&] { return paused_ && lane.destination.source == Source::user; };
    const auto decided = [&] { return closed_ || is_paused() || has_room(lane); };
    if (may_wait && !decided()) {
        links_->transport->check_caller();
        links_->scheduler->wait(lock, changed_, links_->scheduler->now() + limits_.confirm_timeout, decided);
    }
    if (closed_) {
        throw Refused{Refused::Reason::closed, "the bus is closed"};
    }
    if (!may_wait || (!is_paused() && has_room(lane))) {
        return !is_paused() && has_room(lane);
    }
    if (is_paused()) {
        throw Refused{Refused::Reason::paused, "publishing is paused"};
    }
    if (!lane.blocked_by.empty()) {
        throw stayed_full(lane, limits_.confirm_timeout);
    }
    throw Refused{Refused::Reason::backlog,
                  fmt::format("the limit on unconfirmed publishes was still reached after {} ms",
                              limits_.confirm_timeout.count())};
}

void SendQueue::open_chunk(const std::shared_ptr<Lane>& lane, std::size_t first_bytes) {
    constexpr std::size_t headroom = 512;
    auto chunk = std::make_shared<Chunk>(links_, links_->scheduler->now() + limits_.confirm_timeout);
    chunk->reserve(std::max(std::min(lane->size_hint, frame_bytes), first_bytes) + std::min(first_bytes, frame_bytes) +
                   headroom);
    unresolved_.insert(chunk);
    lane->chunks.push_back(std::move(chunk));
    lane->open = true;
    lane->shared_for = 0;
    if (!std::exchange(lane->listed, true)) {
        listed_.push_back(lane);
    }
}

void SendQueue::share_fields(Lane& lane, const Letterhead& letterhead) {
    Scheduler& scheduler = *links_->scheduler;
    const auto prefix = make_id_prefix(scheduler.random(), scheduler.random());
    shared_fields_.clear();
    FieldWriter{shared_fields_}
        .text(Field::id_prefix, {prefix.data(), prefix.size()})
        .number(Field::first_seen, scheduler.wall_time().time_since_epoch().count())
        .text(Field::origin, origin_);
    shared_fields_ += letterhead.fields;
    lane.chunks.back()->share(shared_fields_);
    lane.shared_for = letterhead.serial;
}

void SendQueue::set_paused(bool paused) {
    const std::lock_guard lock{mutex_};
    paused_ = paused;
    changed_.notify_all();
}

void SendQueue::close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    changed_.notify_all();
}

std::exception_ptr SendQueue::flush() {
    std::unique_lock lock{mutex_};
    const std::set<std::shared_ptr<Chunk>> earlier = unresolved_;
    lock.unlock();
    for (const auto& chunk : earlier) {
        chunk->wait();
    }
    lock.lock();
    std::exception_ptr failure;
    std::erase_if(failed_, [&failure](const auto& chunk) {
        const bool done = chunk->done();
        if (done && failure == nullptr) {
            failure = chunk->overlooked();
        }
        return done;
    });
    return failure;
}

std::vector<Parcel> SendQueue::take(Instant now) {
    const std::lock_guard lock{mutex_};
    std::vector<Parcel> parcels;
    std::size_t total = 0;
    auto next = listed_.begin();
    for (; next != listed_.end() && total < batch_bytes && parcels.size() < batch_chunks; ++next) {
        Lane& lane = **next;
        const std::uint64_t share = lane.blocked_by.empty() ? lane.queue_bytes / batches_in_queue : frame_limit(lane);
        for (std::size_t taken = 0; !lane.chunks.empty() && lane.retry_at <= now && total < batch_bytes;) {
            const std::size_t bytes = lane.chunks.front()->bytes();
            if (taken > 0 && taken + bytes > share) {
                break;
            }
            taken += bytes;
            total += bytes;
            parcels.push_back({*next, std::move(lane.chunks.front())});
            lane.chunks.pop_front();
            if (lane.chunks.empty() && std::exchange(lane.open, false)) {
                lane.size_hint = bytes;
            }
        }
    }
    std::rotate(listed_.begin(), next, listed_.end());
    unlist_empty();
    return parcels;
}

std::vector<Parcel> SendQueue::take_expired(Instant now) {
    constexpr Duration longest_gathering{100};
    const std::lock_guard lock{mutex_};
    std::vector<Parcel> parcels;
    blocked_ = {};
    for (const auto& lane : listed_) {
        for (; !lane->chunks.empty() && lane->chunks.front()->deadline() <= now; lane->chunks.pop_front()) {
            parcels.push_back({lane, std::move(lane->chunks.front())});
            if (!lane->blocked_by.empty()) {
                parcels.back().failures.rest = std::make_exception_ptr(stayed_full(*lane, limits_.confirm_timeout));
            }
        }
        if (lane->chunks.empty() ||
            lane->chunks.back()->deadline() - limits_.confirm_timeout + longest_gathering < now) {
            lane->open = false;
        }
        if (!lane->blocked_by.empty()) {
            for (const auto& chunk : lane->chunks) {
                blocked_.messages += chunk->count();
                blocked_.bytes += chunk->bytes();
            }
        }
    }
    if (blocked_.messages > 0) {
        changed_.notify_all();
    }
    unlist_empty();
    return parcels;
}

void SendQueue::block(const std::vector<Parcel>& parcels, const Full& full, Instant now) {
    const std::lock_guard lock{mutex_};
    for (std::size_t left = parcels.size(); left > 0; --left) {
        const Parcel& parcel = parcels[left - 1];
        Lane& lane = *parcel.lane;
        lane.chunks.push_front(parcel.chunk);
        lane.blocked_by = full.queue;
        lane.queue_bytes = full.options.max_bytes;
        if (lane.retry_at <= now) {
            lane.retry_at = now + lane.backoff.next();
        }
        if (!std::exchange(lane.listed, true)) {
            listed_.push_back(parcel.lane);
        }
    }
}

void SendQueue::resolve(std::vector<Parcel> parcels) {
    if (parcels.empty()) {
        return;
    }
    {
        const std::lock_guard lock{mutex_};
        for (const Parcel& parcel : parcels) {
            Load& load = load_of(*parcel.lane);
            load.messages -= parcel.chunk->count();
            load.bytes -= parcel.chunk->bytes();
            if (parcel.failures.any()) {
                note_failure(parcel.chunk);
            }
            if (parcel.failures.rest == nullptr || parcel.lane->chunks.empty()) {
                parcel.lane->blocked_by.clear();
                parcel.lane->backoff.reset();
            }
        }
    }
    changed_.notify_all();
    for (Parcel& parcel : parcels) {
        parcel.chunk->resolve(std::move(parcel.failures));
    }
    const std::lock_guard lock{mutex_};
    for (const Parcel& parcel : parcels) {
        unresolved_.erase(parcel.chunk);
    }
}

Instant SendQueue::next_ready() const {
    const std::lock_guard lock{mutex_};
    Instant next = Instant::max();
    for (const auto& lane : listed_) {
        next = std::min({next, lane->retry_at, lane->chunks.front()->deadline()});
    }
    return next;
}

void SendQueue::unlist_empty() {
    std::erase_if(listed_, [](const auto& lane) {
        lane->listed = !lane->chunks.empty();
        return !lane->listed;
    });
}

// Only one failure is ever thrown, so past a point more of them add nothing.
void SendQueue::note_failure(const std::shared_ptr<Chunk>& chunk) {
    if (failed_.size() >= failures_kept) {
        std::erase_if(failed_, [](const auto& each) { return each->done() && each->overlooked() == nullptr; });
        if (failed_.size() > failures_kept / 2) {
            failed_.erase(failed_.begin() + (failures_kept / 4), failed_.end() - (failures_kept / 4));
        }
    }
    failed_.push_back(chunk);
}

}  // namespace millrace::detail
