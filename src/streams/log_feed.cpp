#include "streams/log_feed.hpp"

#include <algorithm>

namespace millrace::streams {
namespace {

constexpr std::size_t largest_page = std::size_t{1} << 20U;

/// Each partition's latest pages should fit in the cache together.
constexpr std::size_t pages_in_cache = 3;

std::size_t bytes_of(const std::vector<std::shared_ptr<Block>>& page) {
    std::size_t bytes = 0;
    for (const auto& block : page) {
        bytes += block->readable() ? block->frame->bytes() : largest_page;
    }
    return bytes;
}

}  // namespace

std::shared_ptr<LogFeed> LogFeed::start(std::shared_ptr<const Site> site, std::uint32_t partition, Reading reading) {
    auto feed = std::make_shared<LogFeed>(std::move(site), partition, std::move(reading));
    feed->task_.bind(feed, [self = feed.get()] { return self->read_ahead(); });
    return feed;
}

LogFeed::LogFeed(std::shared_ptr<const Site> site, std::uint32_t partition, Reading reading)
    : site_{std::move(site)},
      queue_{site_->keys.queue(partition)},
      domain_{site_->keys.domain(site_->definition, partition)},
      reading_{std::move(reading)},
      page_bytes_{
          std::clamp<std::size_t>(reading_.budget / pages_in_cache / site_->definition.partitions, 1, largest_page)},
      task_{site_->links().scheduler, Scheduler::Pool::io},
      cache_id_{site_->scheduler().random()} {}

BlockPtr LogFeed::get(std::uint64_t sequence, const std::shared_ptr<Client>& client) {
    std::unique_lock lock{mutex_};
    BlockPtr block = reading_.cache->find(cache_id_, sequence);
    clients_.at(client.get()).wanted = block ? std::nullopt : std::optional{sequence};
    const bool behind = !block && sequence < tail_;
    const bool ahead = block ? sequence >= last_page_ && tail_ < drained_from_ && !std::exchange(wants_next_page_, true)
                             : !behind && sequence < drained_from_;
    lock.unlock();
    if (behind) {
        ask_pool();
    } else if (ahead) {
        task_.request();
    }
    return block;
}

bool LogFeed::drained(std::uint64_t sequence) const {
    const std::lock_guard lock{mutex_};
    return sequence >= drained_from_;
}

std::string LogFeed::failure() const {
    const std::lock_guard lock{mutex_};
    return failure_;
}

Cursor LogFeed::rejoin(const std::shared_ptr<Client>& client, std::string_view /*subscription*/, Cursor cursor) {
    if (const std::uint64_t sequence = continuation(cursor.seen, cursor.stamp); sequence < cursor.seen) {
        std::erase_if(cursor.held, [sequence](const Cursor::Held& held) { return held.from >= sequence; });
        cursor = {.seen = sequence, .held = std::move(cursor.held)};
    }
    if (cursor.seen > 0 && cursor.stamp == Timestamp{}) {
        cursor.stamp = site_->partitions()->time_of(queue_, cursor.seen - 1, site_->deadline()).value_or(Timestamp{});
    }
    {
        const std::lock_guard lock{mutex_};
        std::erase_if(clients_, [](const auto& entry) { return entry.second.client.expired(); });
        clients_[client.get()] = {client};
        // So a replay keeps no live client waiting, and a fork shows even if it comes before anything is read.
        if (cursor.seen > tail_ && cursor.stamp != Timestamp{}) {
            last_page_ = tail_ = cursor.seen;
            tail_stamp_ = cursor.stamp;
        }
    }
    ask_pool();
    return cursor;
}

void LogFeed::ring() {
    {
        const std::lock_guard lock{mutex_};
        ++rings_;
        if (std::exchange(drained_from_, UINT64_MAX) == UINT64_MAX) {
            return;  // A read is under way, or nobody has asked for more.
        }
    }
    task_.request();
}

Instant LogFeed::read_ahead() {
    std::unique_lock lock{mutex_};
    if (site_->now() < not_before_) {
        return not_before_;
    }
    const std::optional<std::uint64_t> wanted = wanted_ahead();
    if (!wanted) {
        wants_next_page_ = false;
        lock.unlock();
        ask_pool();
        return Instant::max();
    }
    const std::uint64_t rings = rings_;
    const auto [tail, stamp] = std::pair{tail_, tail_stamp_};
    lock.unlock();
    Page page;
    try {
        if (!watch_) {
            watch_ = site_->partitions()->watch(
                queue_,
                [weak = weak_from_this()] {
                    if (const auto self = weak.lock()) {
                        self->ring();
                    }
                },
                site_->deadline());
        }
        page = site_->partitions()->read(queue_, *wanted, page_bytes_, site_->deadline());
        if (const std::uint64_t sequence = continuation(tail, stamp); sequence < tail) {
            start_over(sequence);
            return Instant::min();
        }
    } catch (const std::exception& error) {
        watch_.reset();
        return fail(error);
    }
    lock.lock();
    wants_next_page_ = false;
    if (!page.empty() && page.back()->end > tail_) {
        last_page_ = page.front()->first;
        tail_ = page.back()->end;
        tail_stamp_ = page.back()->at;
    }
    if (rings == rings_ && bytes_of(page) < page_bytes_) {
        drained_from_ = page.empty() ? *wanted : page.back()->end;
    }
    hand_out(lock, page);
    ask_pool();  // The tail may have passed a waiter.
    return Instant::min();
}

void LogFeed::ask_pool() {
    {
        const std::lock_guard lock{mutex_};
        if (!wanted_behind() || std::exchange(pool_asked_, true)) {
            return;
        }
    }
    reading_.laggards->submit([weak = weak_from_this()] {
        if (const auto self = weak.lock()) {
            self->read_behind();
        }
    });
}

void LogFeed::read_behind() {
    std::unique_lock lock{mutex_};
    bool failing = site_->now() < not_before_;
    const std::optional<std::uint64_t> wanted = failing ? std::nullopt : wanted_behind();
    const std::uint64_t cache_id = cache_id_;
    lock.unlock();
    try {
        const Page page = wanted ? site_->partitions()->read(queue_, *wanted, page_bytes_, site_->deadline()) : Page{};
        if (wanted && page.empty()) {
            throw Unavailable{"the partition has lost its latest events"};
        }
        if (std::unique_lock handing{mutex_}; wanted && cache_id == cache_id_) {
            hand_out(handing, page);
        }
    } catch (const std::exception& error) {
        std::ignore = fail(error);
        failing = true;
    }
    lock.lock();
    pool_asked_ = false;
    // Reading ahead waits out a failure, finds a fork, and then asks the pool again.
    wants_next_page_ |= failing;
    lock.unlock();
    if (failing) {
        task_.request();
    } else {
        ask_pool();
    }
}

/// Under the lock.
std::optional<std::uint64_t> LogFeed::wanted_ahead() const {
    std::uint64_t first = wants_next_page_ ? tail_ : UINT64_MAX;
    for (const auto& [key, waiter] : clients_) {
        if (waiter.wanted >= tail_ && !waiter.client.expired()) {
            first = std::min(first, waiter.wanted.value_or(first));
        }
    }
    return first < drained_from_ ? std::optional{first} : std::nullopt;
}

/// The one that has waited longest, so that laggards take turns. Under the lock.
std::optional<std::uint64_t> LogFeed::wanted_behind() const {
    const Waiter* first = nullptr;
    for (const auto& [key, waiter] : clients_) {
        if (waiter.wanted.value_or(tail_) < tail_ && !waiter.client.expired() &&
            (first == nullptr || waiter.turn < first->turn)) {
            first = &waiter;
        }
    }
    return first != nullptr ? first->wanted : std::nullopt;
}

/// Lets go of the lock. A waiter gets its block directly, so that it goes forward however small the cache is.
void LogFeed::hand_out(std::unique_lock<std::mutex>& lock, const Page& page) {
    const bool recovered = !std::exchange(failure_, {}).empty();
    backoff_.reset();
    for (const auto& block : page) {
        block->domain = domain_;
        reading_.cache->put(cache_id_, block);
    }
    std::vector<std::pair<std::shared_ptr<Client>, BlockPtr>> calls;
    for (auto& [key, waiter] : clients_) {
        const auto block = std::ranges::upper_bound(page, waiter.wanted.value_or(UINT64_MAX), {}, &Block::end);
        if (block != page.end() && (*block)->first <= waiter.wanted) {
            calls.emplace_back(waiter.client.lock(), *block);
            waiter.wanted.reset();
            waiter.turn = ++turns_;
        }
    }
    lock.unlock();
    if (recovered) {
        site_->links().notices->back_end_worked();
    }
    for (auto& [client, block] : calls) {
        if (client) {
            client->fed(std::move(block));
        }
    }
}

void LogFeed::start_over(std::uint64_t sequence) {
    std::vector<std::shared_ptr<Client>> clients;
    std::uint64_t lost = 0;
    {
        const std::lock_guard lock{mutex_};
        cache_id_ = site_->scheduler().random();
        lost = tail_ - sequence;
        drained_from_ = UINT64_MAX;
        last_page_ = tail_ = sequence;
        tail_stamp_ = {};
        for (auto& [key, waiter] : clients_) {
            waiter.wanted.reset();
            clients.push_back(waiter.client.lock());
        }
    }
    site_->notify(Notice::Kind::gap,
                  "the back end went back to an earlier state, and lost events that were read from " + queue_, sequence,
                  lost);
    for (const auto& client : clients) {
        if (client) {
            client->forked(sequence);
        }
    }
}

/// `sequence`, if the event before it is still the one that was stored at `stamp`. Otherwise the log has forked, and
/// all that was written since is later than anything that was read.
std::uint64_t LogFeed::continuation(std::uint64_t sequence, Timestamp stamp) const {
    if (sequence == 0 || stamp == Timestamp{}) {
        return sequence;
    }
    Partitions& log = *site_->partitions();
    const std::optional<Timestamp> found = log.time_of(queue_, sequence - 1, site_->deadline());
    if (found == stamp || (!found && sequence <= log.bounds(queue_, site_->deadline()).first)) {
        return sequence;
    }
    return std::min(sequence, log.seek_time(queue_, stamp + Duration{1}, site_->deadline()));
}

Instant LogFeed::fail(const std::exception& error) {
    site_->links().notices->back_end_failed(error.what());
    const std::lock_guard lock{mutex_};
    failure_ = error.what();
    drained_from_ = UINT64_MAX;
    return not_before_ = site_->now() + backoff_.next();
}

}  // namespace millrace::streams
