// The calls that a PartitionReader takes from its member and its feed. A lane's are in partition_visit.cpp.

#include "streams/partition_reader.hpp"

#include "streams/report.hpp"

namespace millrace::streams {
namespace {

/// For this many checkpoint intervals a new owner may still be repeating what led up to the last one's death.
constexpr int wary_intervals = 4;

}  // namespace

std::shared_ptr<PartitionReader> PartitionReader::open(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed,
                                                       std::uint32_t partition, std::string_view subscription,
                                                       const Cursor& cursor) {
    auto reader = std::make_shared<PartitionReader>(std::move(crew), std::move(feed), partition);
    const Cursor checked = reader->feed_->rejoin(reader, subscription, cursor);
    const std::lock_guard lock{reader->mutex_};
    reader->scanner_.emplace(checked, reader->crew_->courier.options().max_held);
    reader->stamp_ = checked.stamp;
    reader->probation_ = Probation{checked};
    if (checked.deaths.count > 0) {
        reader->wary_until_ =
            reader->busy_at_ + (wary_intervals * reader->crew_->courier.options().checkpoint_interval);
    }
    reader->reported_ = cursor;
    reader->reported_.owner = 0;
    return reader;
}

PartitionReader::PartitionReader(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed, std::uint32_t partition)
    : crew_{std::move(crew)}, feed_{std::move(feed)}, partition_{partition}, busy_at_{crew_->site->now()} {}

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
    const bool idle =
        !scanner_->running() && scanner_->wake_at() == Instant::max() && feed_->drained(scanner_->position());
    return idle ? std::optional{busy_at_} : std::nullopt;
}

void PartitionReader::clear() {
    ObjectTable::Evicted evicted;
    const std::lock_guard lock{mutex_};
    objects_.evict_idle(Instant::max(), [](std::string_view) { return false; }, evicted);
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
    Progress progress{scanner_->cursor(), states_.unsaved(crew_->courier.states()), std::exchange(sent_, {})};
    progress.cursor.stamp = stamp_;
    probation_.describe(progress.cursor);
    if (progress.cursor == reported_ && progress.states.empty() && progress.sent.empty()) {
        return std::nullopt;
    }
    reported_ = progress.cursor;
    return progress;
}

void PartitionReader::saved(const Cursor& cursor) {
    {
        const std::lock_guard lock{mutex_};
        states_.saved();
        probation_.saved(cursor);
        end_solitude();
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
        end_solitude();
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
            probation_.end();
        }
        block_ = fed_ = nullptr;
    }
    crew_->call_lane();
    crew_->tell_member([](Member& member) { member.hurry(); });
}

}  // namespace millrace::streams
