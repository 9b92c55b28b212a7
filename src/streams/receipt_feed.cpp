#include "streams/receipt_feed.hpp"

#include <algorithm>

#include "core/frame_builder.hpp"

namespace millrace::streams {
namespace {

constexpr std::uint32_t messages_at_once = 1000;

/// How often it checks, while handing over, whether those that it waits for are still there.
constexpr Duration finishing_poll{20};

}  // namespace

/// The feed as its owner's shard. Before a hand-over the subscribers get some time to finish what was received.
class ReceiptFeed::Tenancy final : public Shard {
public:
    explicit Tenancy(std::shared_ptr<ReceiptFeed> feed) noexcept : feed_{std::move(feed)} {}

    bool quiesce() override { return move_to(State::finishing); }
    void abandon() override { move_to(State::closing); }
    void retire() override { abandon(); }
    std::optional<Progress> progress() override { return std::nullopt; }

    // Messages that stay hidden would come after later ones.
    [[nodiscard]] bool can_hand_over() const override {
        const std::lock_guard lock{feed_->mutex_};
        return feed_->state_ == State::vacant && !feed_->left_hidden_;
    }

private:
    bool move_to(State state) {
        std::unique_lock lock{feed_->mutex_};
        const bool vacant = feed_->state_ == State::vacant;
        if (!vacant && feed_->state_ < state) {
            feed_->state_ = state;
            feed_->finish_by_ = feed_->site_->now() + (feed_->lease_ / 2);
            lock.unlock();
            feed_->task_.request();
        }
        return vacant;
    }

    std::shared_ptr<ReceiptFeed> feed_;
};

std::shared_ptr<ReceiptFeed> ReceiptFeed::start(std::shared_ptr<const Site> site, std::uint32_t partition,
                                                std::size_t budget, Calls calls) {
    auto feed = std::make_shared<ReceiptFeed>(std::move(site), partition, budget, std::move(calls));
    feed->task_.bind(feed, [self = feed.get()] { return self->step(); });
    return feed;
}

ReceiptFeed::ReceiptFeed(std::shared_ptr<const Site> site, std::uint32_t partition, std::size_t budget, Calls calls)
    : site_{std::move(site)},
      queue_{site_->keys.queue(partition)},
      domain_{site_->keys.domain(site_->definition, partition)},
      budget_{std::max<std::size_t>(budget, 1)},
      calls_{std::move(calls)},
      task_{site_->links().scheduler, Scheduler::Pool::io} {}

BlockPtr ReceiptFeed::get(std::uint64_t sequence, const std::shared_ptr<Client>& client) {
    const std::lock_guard lock{mutex_};
    const auto held = std::ranges::upper_bound(held_, sequence, {}, [](const Held& each) { return each.block->end; });
    if (held != held_.end() && held->block->first <= sequence) {
        return held->block;
    }
    readers_.at(client.get()).waiting = sequence >= next_;
    if (sequence >= next_) {
        return nullptr;
    }
    // What was here is complete, or has gone back to the queue and will come again under new numbers.
    auto gone = std::make_shared<Block>();
    gone->first = sequence;
    gone->end = held != held_.end() ? held->block->first : next_;
    gone->sequence = 0;
    return gone;
}

bool ReceiptFeed::drained(std::uint64_t sequence) const {
    const std::lock_guard lock{mutex_};
    return sequence >= next_ && (state_ == State::vacant ? !expecting_ : drained_);
}

std::string ReceiptFeed::failure() const {
    const std::lock_guard lock{mutex_};
    return failure_;
}

Cursor ReceiptFeed::rejoin(const std::shared_ptr<Client>& client, std::string_view subscription, Cursor cursor) {
    {
        const std::lock_guard lock{mutex_};
        std::erase_if(readers_, [](const auto& entry) { return entry.second.client.expired(); });
        if (const auto before = passed_.find(subscription); before != passed_.end()) {
            cursor.seen = std::max(cursor.seen, before->second);
        }
        readers_[client.get()] = {client, std::string{subscription}, cursor.low_water()};
    }
    task_.request();
    return cursor;
}

void ReceiptFeed::passed(const Client& client, std::uint64_t sequence) {
    {
        const std::lock_guard lock{mutex_};
        Reader& reader = readers_.at(&client);
        reader.passed = sequence;
        if (!reader.subscription.empty()) {
            passed_[reader.subscription] = sequence;
        }
    }
    task_.request();
}

std::uint64_t ReceiptFeed::next() const {
    const std::lock_guard lock{mutex_};
    return next_;
}

void ReceiptFeed::vouch(std::uint64_t below, std::set<std::string, std::less<>> subscriptions) {
    {
        const std::lock_guard lock{mutex_};
        vouched_below_ = below;
        subscriptions_ = std::move(subscriptions);
        std::erase_if(passed_, [this](const auto& entry) { return !subscriptions_.contains(entry.first); });
    }
    task_.request();
}

void ReceiptFeed::expect(bool expecting) {
    const std::lock_guard lock{mutex_};
    expecting_ = expecting;
}

std::shared_ptr<Shard> ReceiptFeed::own(Duration lease) {
    {
        const std::lock_guard lock{mutex_};
        if (state_ != State::vacant) {
            throw Unavailable{"the partition is still being let go"};
        }
        state_ = State::receiving;
        lease_ = lease;
        drained_ = left_hidden_ = false;
    }
    task_.request();
    return std::make_shared<Tenancy>(shared_from_this());
}

/// Under the lock. A message that nobody at all has passed stays.
std::uint64_t ReceiptFeed::passed_by_all() const {
    std::optional<std::uint64_t> lowest;
    std::uint64_t highest = 0;
    for (const std::string& name : subscriptions_) {
        const auto found = passed_.find(name);
        lowest = std::min(lowest.value_or(UINT64_MAX), found != passed_.end() ? found->second : 0);
    }
    for (const auto& [key, reader] : readers_) {
        highest = std::max(highest, reader.passed);
        if (!reader.client.expired()) {
            lowest = std::min(lowest.value_or(UINT64_MAX), reader.passed);
        }
    }
    return lowest.value_or(highest);
}

/// Under the lock: whether everyone that must pass a message is here to do so.
bool ReceiptFeed::can_go_on() const {
    const auto attached = [this](const auto& is_it) {
        return std::ranges::any_of(readers_, [&](const auto& entry) {
            return !entry.second.client.expired() && is_it(entry.second.subscription);
        });
    };
    return attached([](const std::string&) { return true; }) &&
           std::ranges::all_of(subscriptions_, [&](const std::string& name) {
               return attached([&name](const std::string& its) { return its == name; });
           });
}

Instant ReceiptFeed::step() {
    const Instant now = site_->now();
    std::unique_lock lock{mutex_};
    if (state_ == State::vacant || (now < not_before_ && state_ != State::closing)) {
        return state_ == State::vacant ? Instant::max() : not_before_;
    }
    const std::uint64_t passed = passed_by_all();
    for (; !held_.empty() && held_.front().block->end <= std::min(passed, vouched_below_); held_.pop_front()) {
        settlement_.done.push_back(held_.front().receipt);
        held_bytes_ -= held_.front().block->bytes();
    }
    const bool unvouched = !held_.empty() && held_.front().block->end <= passed;
    const bool closes =
        state_ == State::closing ||
        (state_ == State::finishing && (held_.empty() || now >= finish_by_ || (!unvouched && !can_go_on())));
    const bool finishing = state_ == State::finishing;
    const std::size_t room = state_ == State::receiving && can_go_on() ? budget_ - std::min(budget_, held_bytes_) : 0;
    const Credit credit{.messages = room > 0 ? messages_at_once : 0, .bytes = room, .idle = messages_at_once};
    const Duration lease = lease_;
    lock.unlock();
    if (unvouched) {
        calls_.look();
    }

    Turn turn;
    std::string failure;
    try {
        if (!receiver_) {
            receiver_ = site_->links().transport->receive(queue_, {lease, [weak = weak_from_this()] {
                                                                       if (const auto self = weak.lock()) {
                                                                           self->task_.request();
                                                                       }
                                                                   }});
        }
        if (closes) {
            receiver_->close(settlement_, site_->deadline());
        } else {
            turn = receiver_->turn(settlement_, credit, site_->deadline());
        }
        settlement_ = {};
        backoff_.reset();
    } catch (const std::exception& error) {
        failure = error.what();
        turn.call_by = not_before_ = site_->now() + backoff_.next();
        site_->links().notices->back_end_failed(failure);
    }

    lock.lock();
    const bool recovered = !std::exchange(failure_, failure).empty() && failure.empty();
    const bool vacates = closes && (failure.empty() || state_ == State::closing || now >= finish_by_);
    drained_ = credit.messages > 0 ? turn.drained && turn.deliveries.empty() : drained_;
    if (vacates) {
        left_hidden_ = !failure.empty() || (!held_.empty() && !site_->links().capabilities.renews);
        held_.clear();
        held_bytes_ = 0;
        state_ = State::vacant;
        failure_.clear();
    }
    lock.unlock();
    if (recovered) {
        site_->links().notices->back_end_worked();
    }
    if (vacates) {
        receiver_.reset();
        settlement_ = {};
        calls_.quiet();
        return Instant::max();
    }
    if (!turn.deliveries.empty()) {
        add(std::move(turn.deliveries));
        return Instant::min();
    }
    return finishing ? std::min(turn.call_by, now + finishing_poll) : turn.call_by;
}

void ReceiptFeed::add(std::vector<Delivery> deliveries) {
    {
        const std::lock_guard lock{mutex_};
        for (const Delivery& delivery : deliveries) {
            std::uint64_t first = delivery.first;
            for (const Slice& slice : delivery.slices) {
                auto block = std::make_shared<Block>();
                block->frame = detail::frame_of(slice);
                block->first = std::exchange(next_, next_ + slice.count);
                block->end = next_;
                block->damage = delivery.standing == Delivery::Standing::unfit ? delivery.reason : "";
                block->domain = domain_;
                block->sequence = delivery.sequence.value_or(first);
                block->part = delivery.part;
                block->first_index = delivery.sequence ? slice.first : 0;
                held_bytes_ += block->bytes();
                held_.push_back({std::move(block), {delivery.receipt, first, slice.count}});
                first += slice.count;
            }
        }
    }
    wake_readers();
}

void ReceiptFeed::wake_readers() {
    std::vector<std::shared_ptr<Client>> clients;
    {
        const std::lock_guard lock{mutex_};
        for (auto& [key, reader] : readers_) {
            if (std::exchange(reader.waiting, false)) {
                clients.push_back(reader.client.lock());
            }
        }
    }
    for (const auto& client : clients) {
        if (client) {
            client->fed(nullptr);
        }
    }
}

}  // namespace millrace::streams
