#include "streams/partition_reader.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "streams/report.hpp"
#include "streams/selection.hpp"

namespace millrace::streams {
namespace {

using Kind = Result::Kind;

/// With this many times a checkpoint's worth of state or publishes unsaved, handlers wait for the store.
constexpr std::size_t most_pressure = 4;
constexpr std::size_t publishes_per_checkpoint = 4096;

constexpr Duration pause_after_failed_parking{500};

bool holds(const BlockPtr& block, std::uint64_t sequence) noexcept {
    return block && block->first <= sequence && sequence < block->end;
}

}  // namespace

std::shared_ptr<PartitionReader> PartitionReader::open(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed,
                                                       std::uint32_t partition, std::string_view subscription,
                                                       const Cursor& cursor) {
    auto reader = std::make_shared<PartitionReader>(std::move(crew), std::move(feed), partition);
    const Cursor checked = reader->feed_->rejoin(reader, subscription, cursor);
    const std::lock_guard lock{reader->mutex_};
    reader->scanner_.emplace(checked, reader->crew_->courier.options().max_held);
    reader->stamp_ = checked.stamp;
    reader->reported_ = cursor;
    reader->reported_.owner = 0;
    return reader;
}

PartitionReader::PartitionReader(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed, std::uint32_t partition)
    : crew_{std::move(crew)}, feed_{std::move(feed)}, partition_{partition}, busy_at_{crew_->site->now()} {}

bool PartitionReader::work(Errand& errand, Instant until) {
    Crew& crew = *crew_;
    const SubscribeOptions& options = crew.courier.options();
    const Scheduler& scheduler = crew.site->scheduler();
    const std::uint32_t batch_size = crew.courier.handlers().batches ? options.batch_size : 1;
    const std::stop_token stop = stop_.get_token();
    BlockPtr block;
    News news;
    bool more = false;
    bool called_others = options.concurrency == 1;

    std::unique_lock lock{mutex_};
    Instant now = scheduler.now();
    scanner_->wake(now);
    while (may_work(now) && !(batch_size > 1 && scanner_->running()) && fetch()) {
        more = now >= until || news.urgent || (news.handled && !told_.handled);
        if (more) {
            break;
        }
        if (!block_->readable()) [[unlikely]] {
            pass_unreadable(lock, news);
            continue;
        }
        const std::uint32_t allowed = options.limit ? crew.reserve(batch_size) : batch_size;
        if (allowed == 0) {
            break;
        }
        claim(errand, allowed);
        news.passed = true;
        std::uint32_t handled = 0;
        if (!errand.claim.empty()) [[likely]] {
            if (block != block_) {
                block = block_;
            }
            errand.block = block.get();
            errand.object = crew.courier.handlers().factory ? &objects_.use(errand.claim.front().key, now) : nullptr;
            if (errand.object != nullptr && !errand.object->handler) [[unlikely]] {
                errand.state = objects_.recall(errand.claim.front().key);
                evict(errand, now);
            }
            lock.unlock();
            if (!std::exchange(called_others, true)) {
                crew.call_lane();
            }
            errand.evicted.clear();
            Result result = crew.courier.deliver(errand, stop);
            handled = result.handled;
            lock.lock();
            conclude(errand, std::move(result), news);
        }
        if (options.limit) {
            crew.allowance += allowed - handled;
            news.stop |= (crew.finished += handled) >= *options.limit;
        }
        now = std::max(now, scheduler.rough_now());
    }
    now = scheduler.now();
    evict(errand, now);
    const Instant next = std::min({scanner_->wake(now), evict_at_, parking_at_ > now ? parking_at_ : Instant::max()});
    more |= may_work(now) && scanner_->position() < scanner_->seen() && holds(block_, scanner_->position()) &&
            !scanner_->running() && crew.allowance > 0;
    busy_at_ = news.handled ? now : busy_at_;
    news.urgent |= quiescing_ && !retired_ && !scanner_->running() && block;
    news.passed = news.passed && !std::exchange(told_.passed, true);
    news.handled = news.handled && !std::exchange(told_.handled, true);
    lock.unlock();
    errand.evicted.clear();
    crew.call_lane_at(next);
    tell(news);
    return more;
}

bool PartitionReader::may_work(Instant now) const noexcept {
    return !quiescing_ && !parking_ && now >= parking_at_ && now < crew_->valid_until.load(std::memory_order_relaxed) &&
           !scanner_->blocked() && objects_.pressure() < most_pressure &&
           sent_.size() < most_pressure * publishes_per_checkpoint;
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
            parking_at_ = parked ? parking_at_ : crew_->site->now() + pause_after_failed_parking;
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

void PartitionReader::conclude(Errand& errand, Result result, News& news) {
    const Scanner::Claim& claim = errand.claim;
    if (stop_.stop_requested()) [[unlikely]] {
        result.kind = Kind::split;
    }
    news.handled = true;
    if (result.kind == Kind::done || result.kind == Kind::stream_ended) [[likely]] {
        (result.set_aside ? counts_.dead_lettered : counts_.delivered) += result.handled;
        if (errand.state) {
            objects_.remember(claim.front().key, std::move(*errand.state));
        }
        for (detail::Sent& sent : errand.handling.sent) {
            detail::remember(sent_, std::move(sent));
        }
        if ((objects_.pressure() > 0 || sent_.size() > publishes_per_checkpoint) &&
            !std::exchange(told_.urgent, true)) {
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
    }
    if (result.kind == Kind::stream_ended) [[unlikely]] {
        if (errand.object != nullptr) {
            errand.evicted.push_back(std::move(errand.object->handler));
        }
        if (crew_->selector.kind == Selector::Kind::stream) {
            quiescing_ = news.stop = true;
        }
    }
    errand.state.reset();
    errand.handling.sent.clear();
}

void PartitionReader::evict(Errand& errand, Instant now) {
    const SubscribeOptions& options = crew_->courier.options();
    const std::size_t most = std::max<std::size_t>(1, options.max_objects / std::max<std::size_t>(1, crew_->readers));
    if (retired_ || now >= evict_at_ || objects_.size() > most) {
        objects_.evict(
            retired_ ? Instant::max() : now - options.evict_after, most,
            [this](std::string_view key) { return scanner_->is_running(key); }, errand.evicted);
        evict_at_ = Instant::max();
    }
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

bool PartitionReader::finished() const {
    const std::lock_guard lock{mutex_};
    return retired_ && !scanner_->running() && objects_.size() == 0;
}

std::optional<Instant> PartitionReader::add_stats(SubscriptionStats& stats) const {
    const std::lock_guard lock{mutex_};
    stats.delivered += counts_.delivered;
    stats.retried += counts_.retried;
    stats.dead_lettered += counts_.dead_lettered;
    stats.missed += counts_.missed;
    stats.objects += objects_.size();
    if (retired_) {
        return busy_at_;
    }
    add_halted(scanner_->cursor(), crew_->site->keys.domain(crew_->site->definition, partition_), stats.halted);
    stats.failure = stats.failure.empty() ? feed_->failure() : stats.failure;
    const bool idle = !scanner_->running() && !scanner_->waiting() && feed_->drained(scanner_->position());
    return idle ? std::optional{busy_at_} : std::nullopt;
}

void PartitionReader::clear() {
    Objects::Evicted evicted;
    const std::lock_guard lock{mutex_};
    objects_.evict(Instant::max(), 1, [](std::string_view) { return false; }, evicted);
}

bool PartitionReader::quiesce() {
    const std::lock_guard lock{mutex_};
    quiescing_ = true;
    return !scanner_->running() && !parking_;
}

void PartitionReader::abandon() {
    quiesce();
    stop_.request_stop();
}

std::optional<Progress> PartitionReader::progress() {
    const std::lock_guard lock{mutex_};
    told_ = {};
    Progress progress{scanner_->cursor(), objects_.unsaved(crew_->courier.states()), std::exchange(sent_, {})};
    progress.cursor.stamp = stamp_;
    if (progress.cursor == reported_ && progress.states.empty() && progress.sent.empty()) {
        return std::nullopt;
    }
    reported_ = progress.cursor;
    return progress;
}

void PartitionReader::saved(const Cursor& cursor) {
    {
        const std::lock_guard lock{mutex_};
        objects_.saved();
    }
    feed_->passed(*this, cursor.low_water());
    crew_->call_lane();
}

void PartitionReader::resume(std::optional<std::string_view> key) {
    {
        const std::lock_guard lock{mutex_};
        scanner_->resume(key);
    }
    crew_->call_lane();
}

void PartitionReader::retire() {
    {
        const std::lock_guard lock{mutex_};
        quiescing_ = retired_ = true;
        block_ = fed_ = nullptr;
    }
    --crew_->readers;
    crew_->call_lane();
}

void PartitionReader::fed(BlockPtr block) {
    {
        const std::lock_guard lock{mutex_};
        fed_ = std::move(block);
    }
    crew_->call_lane();
}

void PartitionReader::forked(std::uint64_t sequence) {
    {
        const std::lock_guard lock{mutex_};
        if (scanner_ && sequence < scanner_->seen()) {
            scanner_->fork(sequence);
            stamp_ = {};
        }
        block_ = fed_ = nullptr;
    }
    crew_->call_lane();
    crew_->tell_member([](Member& member) { member.hurry(); });
}

}  // namespace millrace::streams
