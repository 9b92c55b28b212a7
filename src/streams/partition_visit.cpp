// What a lane does at a PartitionReader.

#include <fmt/core.h>

#include "core/text.hpp"
#include "streams/partition_reader.hpp"
#include "streams/selection.hpp"

namespace millrace::streams {
namespace {

using Kind = Result::Kind;
using Ruling = Probation::Ruling;

/// With this many times a checkpoint's worth of state or publishes unsaved, handlers wait for the store.
constexpr std::size_t most_pressure = 4;
constexpr std::size_t publishes_per_checkpoint = 4096;

constexpr Duration pause_after_failed_parking{500};
constexpr Duration pause_for_other_lanes{2};

/// Another thread made the frame, so each record is fetched this many events before it is needed.
constexpr std::uint32_t look_ahead = 4;

bool holds(const BlockPtr& block, std::uint64_t sequence) noexcept {
    return block && block->first <= sequence && sequence < block->end;
}

}  // namespace

bool PartitionReader::work(Errand& errand, Instant until) {
    Crew& crew = *crew_;
    const SubscribeOptions& options = crew.courier.options();
    const Scheduler& scheduler = crew.site->scheduler();
    const std::stop_token stop = stop_.get_token();
    BlockPtr block;
    News news;
    bool more = false;
    bool called_others = options.concurrency == 1;

    ++crew.visitors;
    std::unique_lock lock{mutex_};
    const bool on_probation = probation_.active();
    const std::uint32_t most = crew.courier.handlers().batches && !on_probation ? options.batch_size : 1;
    const bool shared = most == 1 && !on_probation;  // with other lanes
    Instant now = scheduler.now();
    scanner_->wake(now);
    while (may_work(now) && (shared || !scanner_->running()) && fetch()) {
        more = now >= until || news.urgent || news.revisit || (news.handled && !told_.handled);
        if (more) {
            break;
        }
        if (!block_->readable()) [[unlikely]] {
            pass_unreadable(lock, news);
            continue;
        }
        const std::uint32_t allowed = options.limit ? crew.reserve(most) : most;
        if (allowed == 0) {
            break;
        }
        claim(errand, allowed);
        news.passed = true;
        std::uint32_t handled = 0;
        const Ruling ruling = on_probation ? try_alone(errand.claim, now, news) : Ruling::run;
        if (!errand.claim.empty() && ruling >= Ruling::run) [[likely]] {
            if (block != block_) {
                block = block_;
            }
            prepare(errand, now);
            lock.unlock();
            if (!std::exchange(called_others, true)) {
                crew.call_lane();
            }
            errand.evicted.clear();
            Result result = ruling == Ruling::run ? crew.courier.deliver(errand, stop) : crew.courier.convict(errand);
            handled = result.handled;
            lock.lock();
            conclude(errand, std::move(result), news);
        }
        if (options.limit) {
            const bool was_spent = crew.allowance.fetch_add(allowed - handled) == 0;
            news.revisit |= was_spent && allowed > handled && options.concurrency > 1;
            news.stop |= (crew.finished += handled) >= *options.limit;
        }
        now = std::max(now, scheduler.rough_now());
    }
    const Instant next = sum_up(errand, news);
    lock.unlock();
    --crew.visitors;
    errand.evicted.clear();
    crew.call_lane_at(next);
    tell(news);
    return more || news.revisit;
}

/// Ends a visit, and returns when the next is due.
Instant PartitionReader::sum_up(Errand& errand, News& news) {
    const Instant now = crew_->site->now();
    evict(errand, now);
    if (probation_.active() && !scanner_->running() && feed_->drained(scanner_->position())) {
        probation_.end();
    }
    news.revisit |= end_solitude();
    busy_at_ = news.handled ? now : busy_at_;
    news.urgent |= news.handled && (now < wary_until_ || (quiescing_ && !retired_ && !scanner_->running()));
    news.passed = news.passed && !std::exchange(told_.passed, true);
    news.handled = news.handled && !std::exchange(told_.handled, true);
    news.revisit |= paused_until_ <= now && std::exchange(paused_until_, Instant::min()) != Instant::min();
    return std::min({scanner_->wake_at(), evict_at_, paused_until_ > now ? paused_until_ : Instant::max()});
}

bool PartitionReader::may_work(Instant now) const noexcept {
    const Shard* soloist = crew_->soloist;
    return (soloist == nullptr || (soloist == this && !probation_.awaits_checkpoint())) && !quiescing_ && !parking_ &&
           now >= paused_until_ && now < crew_->valid_until.load(std::memory_order_relaxed) && !scanner_->blocked() &&
           states_.pressure() < most_pressure && sent_.size() < most_pressure * publishes_per_checkpoint;
}

/// Whether `block_` now holds the scanner's position. If not, the feed will call.
bool PartitionReader::fetch() {
    const std::uint64_t position = scanner_->position();
    if (holds(block_, position)) [[likely]] {
        return true;
    }
    block_ = std::exchange(fed_, nullptr);
    if (!holds(block_, position)) {
        block_ = feed_->get(position, shared_from_this());
    }
    return block_ != nullptr;
}

void PartitionReader::pass_unreadable(std::unique_lock<std::mutex>& lock, News& news) {
    const BlockPtr block = block_;
    const std::uint64_t first = scanner_->position();
    // A damaged frame was dealt with when it was first met, and a block with a sequence is no loss.
    const bool is_news = block->frame ? first >= scanner_->seen() : !block->sequence;
    if (is_news && block->frame && crew_->durable) {
        parking_ = true;
        lock.unlock();
        const bool parked = crew_->courier.park(*block);
        lock.lock();
        parking_ = false;
        news.urgent = true;
        if (!parked || first != scanner_->position()) {
            paused_until_ = parked ? paused_until_ : crew_->site->now() + pause_after_failed_parking;
            return;
        }
    }
    if (is_news) {
        counts_.missed += block->end - first;
        crew_->site->notify(block->frame ? Notice::Kind::corrupt_frame : Notice::Kind::gap,
                            block->frame ? fmt::format("partition {}: {}", partition_, block->damage)
                                         : fmt::format("partition {}: events {} to {} are no longer retained",
                                                       partition_, first, block->end - 1),
                            first, block->end - first);
    }
    stamp_ = block->end > scanner_->seen() ? block->at : stamp_;
    scanner_->skip_to(block->end);
    probation_.end();
    news.passed = true;
}

/// Takes what may run from `block_`. Of an event that it passes over, it reads only the key.
void PartitionReader::claim(Errand& errand, std::uint32_t most) {
    Scanner& scanner = *scanner_;
    const Block& block = *block_;
    const Frame& frame = *block.frame;
    const std::uint64_t seen = scanner.seen();
    errand.claim.clear();
    for (std::uint64_t at = scanner.position(); at < block.end && errand.claim.size() < most; at = scanner.position()) {
        const auto index = static_cast<std::uint32_t>(at - block.first);
        const Frame::Entry& entry = frame.entry(index);
        __builtin_prefetch(frame.slice(frame.entry(std::min(index + look_ahead, frame.count() - 1)).key_at, 0).data());
        const std::string_view key = frame.slice(entry.key_at, entry.key_size);
        if (!selects(crew_->selector, key)) {
            scanner.skip_to(at + 1);
            continue;
        }
        const bool alone = most > 1 && (at < singles_below_ || is_mark(frame, index));
        if ((alone && !errand.claim.empty()) || (scanner.offer(key, errand.claim) && alone)) {
            break;
        }
    }
    scanner.begin(errand.claim);
    stamp_ = scanner.seen() > seen ? block.at : stamp_;
}

/// A claim that may not run yet is given back.
Ruling PartitionReader::try_alone(const Scanner::Claim& claim, Instant now, News& news) {
    if (claim.empty() || !probation_.active()) {
        return Ruling::run;
    }
    const Shard* soloist = nullptr;
    const bool has_floor = crew_->soloist.compare_exchange_strong(soloist, this) || soloist == this;
    const Ruling ruling = has_floor ? probation_.admit(claim.front().sequence, crew_->visitors == 1) : Ruling::wait;
    if (ruling < Ruling::run) {
        scanner_->give_back(claim);
        paused_until_ = ruling == Ruling::wait ? now + pause_for_other_lanes : paused_until_;
    }
    news.urgent |= ruling != Ruling::wait;
    return ruling;
}

/// Lets the other readers go on, if it held them back and need not. Returns whether it did.
bool PartitionReader::end_solitude() {
    if (crew_->soloist != this || (probation_.needs_solitude() && !retired_)) {
        return false;
    }
    crew_->soloist = nullptr;
    return true;
}

void PartitionReader::prepare(Errand& errand, Instant now) {
    errand.block = block_.get();
    errand.object = crew_->courier.handlers().factory ? &objects_.use(errand.claim.front().key, now) : nullptr;
    if (errand.object != nullptr && !errand.object->handler) [[unlikely]] {
        errand.state = states_.recall(errand.claim.front().key);
        evict(errand, now);
    }
}

void PartitionReader::conclude(Errand& errand, Result result, News& news) {
    const Scanner::Claim& claim = errand.claim;
    if (stop_.stop_requested()) [[unlikely]] {
        result.kind = Kind::split;
    }
    news.handled = true;
    if (probation_.active()) [[unlikely]] {
        probation_.survived();
    }
    if (result.kind == Kind::done || result.kind == Kind::stream_ended) [[likely]] {
        (result.set_aside ? counts_.dead_lettered : counts_.delivered) += result.handled;
        if (errand.state) {
            states_.remember(claim.front().key, std::move(*errand.state));
        }
        for (detail::Sent& sent : errand.handling.sent) {
            detail::remember(sent_, std::move(sent));
        }
        if ((states_.pressure() > 0 || sent_.size() > publishes_per_checkpoint) && !std::exchange(told_.urgent, true)) {
            news.urgent = true;
        }
        scanner_->finish(claim);
    } else if (result.kind == Kind::split) {
        singles_below_ = claim.back().sequence + 1;
        scanner_->give_back(claim);
    } else if (result.kind == Kind::halt) {
        crew_->site->notify(Notice::Kind::halted,
                            fmt::format("{} is halted: {}", detail::quoted(claim.front().key), result.reason));
        scanner_->halt(claim, std::move(result.reason));
        news.urgent = true;
    } else if (result.kind == Kind::fault) {
        scanner_->halt(claim, result.reason);
        news.fault = fmt::format("{}: {}", detail::quoted(claim.front().key), result.reason);
        quiescing_ = true;
    } else {
        counts_.retried += result.kind == Kind::retry ? 1 : 0;
        scanner_->postpone(claim, crew_->site->now() + result.delay, result.kind == Kind::retry);
        news.revisit = true;
    }
    if (result.kind == Kind::stream_ended) [[unlikely]] {
        if (errand.object != nullptr) {
            errand.evicted.push_back(std::move(errand.object->handler));
        }
        if (crew_->selector.kind == Selector::Kind::stream) {
            quiescing_ = news.stop = true;
        }
    }
    if (errand.object != nullptr && !errand.object->handler) [[unlikely]] {
        objects_.erase(claim.front().key);
    }
    errand.state.reset();
    errand.handling.sent.clear();
    errand.handling.cause = {};  // An evicted object's destructor may publish, when the block is gone.
}

void PartitionReader::evict(Errand& errand, Instant now) {
    const SubscribeOptions& options = crew_->courier.options();
    const std::size_t most = std::max<std::size_t>(1, options.max_objects / std::max<std::size_t>(1, crew_->readers));
    const auto running = [this](std::string_view key) { return scanner_->is_running(key); };
    if (retired_ || now >= evict_at_) {
        objects_.evict_idle(retired_ ? Instant::max() : now - options.evict_after, running, errand.evicted);
        evict_at_ = Instant::max();
    }
    objects_.shrink(most, running, errand.evicted);
    if (objects_.size() > 0 && evict_at_ == Instant::max()) {
        evict_at_ = now + std::max(options.evict_after / 4, Duration{1});
    }
}

void PartitionReader::tell(const News& news) const {
    if (!news.passed && !news.handled && !news.urgent && !news.stop && news.fault.empty()) {
        return;
    }
    crew_->tell_member([&news](Member& member) {
        if (!news.fault.empty()) {
            member.fault(news.fault);
        }
        if (news.stop) {
            member.stop();
        }
        if (news.urgent) {
            member.hurry();
        } else {
            member.note_progress(news.handled);
        }
    });
}

}  // namespace millrace::streams
