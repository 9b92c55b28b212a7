#include "streams/lanes.hpp"

namespace millrace::streams {
namespace {

using namespace std::chrono_literals;

/// A lane then goes on to the next partition.
constexpr Duration visit_time = 8ms;

/// It then lets other subscriptions have its thread.
constexpr Duration lane_time_slice = 20ms;

}  // namespace

std::shared_ptr<Lanes> Lanes::make(std::shared_ptr<Crew> crew, std::string subscription, FeedOf feed_of) {
    auto lanes = std::make_shared<Lanes>(std::move(crew), std::move(subscription), std::move(feed_of));
    lanes->timer_.bind(lanes, [self = lanes.get()] {
        self->call();
        return Instant::max();
    });
    lanes->crew_->call_lane = [weak = lanes->weak_from_this()] {
        if (const auto self = weak.lock()) {
            self->call();
        }
    };
    // Only a running lane asks, and each visit asks again.
    lanes->crew_->call_lane_at = [self = lanes.get()](Instant time) { self->timer_.request_at(time); };
    return lanes;
}

Lanes::Lanes(std::shared_ptr<Crew> crew, std::string subscription, FeedOf feed_of)
    : crew_{std::move(crew)},
      subscription_{std::move(subscription)},
      feed_of_{std::move(feed_of)},
      scheduler_{crew_->site->links().scheduler},
      concurrency_{crew_->courier.options().concurrency},
      timer_{scheduler_, Scheduler::Pool::control},
      busy_at_{scheduler_->now()} {
    scheduler_->allow_handlers(concurrency_);
}

std::shared_ptr<Shard> Lanes::open(std::uint32_t partition, const Cursor& cursor) {
    auto reader = PartitionReader::open(crew_, feed_of_(partition), partition, subscription_, cursor);
    ++crew_->readers;
    {
        const std::lock_guard lock{mutex_};
        readers_.push_back(reader);
    }
    call();
    return reader;
}

void Lanes::valid_until(Instant time) {
    if (crew_->valid_until.exchange(time) <= scheduler_->now()) {
        call();
    }
}

void Lanes::join() {
    std::unique_lock lock{mutex_};
    const bool first = !std::exchange(joined_, true);
    scheduler_->wait(lock, lane_ended_, Instant::max(), [this] { return running_ == 0; });
    const auto readers = readers_;
    lock.unlock();
    if (first) {
        for (const auto& reader : readers) {
            reader->clear();
        }
        crew_->courier.clear();
    }
}

SubscriptionStats Lanes::stats() const {
    const std::lock_guard lock{mutex_};
    SubscriptionStats stats = retired_;
    std::optional<Instant> busy_at = busy_at_;
    for (const auto& reader : readers_) {
        const std::optional<Instant> its = reader->add_stats(stats);
        busy_at = its && busy_at ? std::max(its, busy_at) : std::nullopt;
    }
    if (busy_at) {
        stats.idle = std::chrono::floor<Duration>(scheduler_->now() - *busy_at);
    }
    return stats;
}

void Lanes::call() {
    {
        const std::lock_guard lock{mutex_};
        called_ = true;
        if (joined_ || running_ >= concurrency_ || std::exchange(posted_, true)) {
            return;
        }
    }
    scheduler_->post(Scheduler::Pool::handlers, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) {
            self->run();
        }
    });
}

void Lanes::run() {
    Errand errand{detail::Handling{crew_->site->runtime.get(), this}};
    const Instant until = scheduler_->now() + lane_time_slice;
    std::unique_lock lock{mutex_};
    posted_ = false;
    ++running_;
    bool more = true;
    while (!joined_ && (more || called_) && scheduler_->now() < until) {
        called_ = false;
        lock.unlock();
        more = visit_all(errand, until);
        lock.lock();
    }
    --running_;
    more |= called_;
    lock.unlock();
    lane_ended_.notify_all();
    if (more) {
        call();
    }
}

/// Returns whether there may be more to do.
bool Lanes::visit_all(Errand& errand, Instant until) {
    std::unique_lock lock{mutex_};
    std::erase_if(readers_, [this](const auto& reader) {
        const bool finished = reader->finished();
        if (finished) {
            busy_at_ = std::max(busy_at_, reader->add_stats(retired_).value_or(busy_at_));
        }
        return finished;
    });
    // A copy, since each must be visited whatever other lanes do meanwhile.
    const auto readers = readers_;
    const std::size_t first = next_reader_;
    lock.unlock();
    bool more = false;
    for (std::size_t count = 0; count < readers.size(); ++count) {
        const Instant now = scheduler_->now();
        if (now >= until) {
            lock.lock();
            next_reader_ = first + count;
            return true;
        }
        more |= readers[(first + count) % readers.size()]->work(errand, now + visit_time);
    }
    return more;
}

}  // namespace millrace::streams
