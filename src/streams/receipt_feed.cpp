#include "streams/receipt_feed.hpp"

#include <algorithm>

#include "adapter/visibility.hpp"
#include "core/frame_builder.hpp"

namespace millrace::streams {
namespace {

constexpr std::uint32_t messages_at_once = 1000;

/// How often it checks, while handing over, whether those that it waits for are still there.
constexpr Duration finishing_poll{20};

bool uses_up(const std::vector<Delivery>& deliveries, const Credit& credit) {
    std::size_t messages = 0;
    std::size_t bytes = 0;
    for (const Delivery& delivery : deliveries) {
        for (const Slice& slice : delivery.slices) {
            messages += slice.count;
            bytes += slice.frame->bytes();
        }
    }
    return messages >= credit.messages || bytes >= credit.bytes;
}

}  // namespace

/// The feed as its owner's shard.
class ReceiptFeed::Tenancy final : public Shard {
public:
    explicit Tenancy(std::shared_ptr<ReceiptFeed> feed) noexcept : feed_{std::move(feed)} {}

    bool quiesce() override { return move_to(State::finishing); }
    void abandon() override { move_to(State::closing); }
    void retire() override { abandon(); }
    std::optional<Progress> progress() override { return std::nullopt; }

    [[nodiscard]] bool can_hand_over() const override {
        const std::lock_guard lock{feed_->mutex_};
        return feed_->state_ == State::vacant;
    }

private:
    bool move_to(State state) {
        std::unique_lock lock{feed_->mutex_};
        const bool vacant = feed_->state_ == State::vacant;
        if (!vacant && feed_->state_ < state) {
            feed_->state_ = state;
            feed_->finishing_since_ = feed_->site_->now();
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
    const bool at_hand = held != held_.end() && held->block->first <= sequence;
    const bool withheld = at_hand && (state_ > State::finishing || (cut_off_ && sequence >= begun_below_) ||
                                      site_->scheduler().rough_now() >= valid_until_);
    Reader& reader = readers_.at(client.get());
    reader.waiting = withheld || sequence >= next_;
    if (reader.waiting) {
        return nullptr;
    }
    if (at_hand) {
        begun_below_ = std::max(begun_below_, held->block->end);
        return held->block;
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
    return failure_.empty() ? obstacle_ : failure_;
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

void ReceiptFeed::set_outlook(bool expecting, std::string obstacle) {
    const std::lock_guard lock{mutex_};
    expecting_ = expecting;
    obstacle_ = std::move(obstacle);
}

// A member that is leaving says that its lease is over, but holds it until it has let go.
void ReceiptFeed::valid_until(Instant time) {
    {
        const std::lock_guard lock{mutex_};
        if (std::exchange(valid_until_, std::max(valid_until_, time)) >= time || state_ == State::vacant) {
            return;
        }
    }
    task_.request();
    wake_readers();
}

std::shared_ptr<Shard> ReceiptFeed::own(Duration lease) {
    {
        const std::lock_guard lock{mutex_};
        if (state_ != State::vacant) {
            throw Unavailable{"the partition is still being let go"};
        }
        state_ = State::receiving;
        lease_ = lease;
        drained_ = cut_off_ = false;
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

/// How long a message is hidden for. It must show again before its partition can be taken over.
Duration ReceiptFeed::visibility() const noexcept { return lease_ / 3; }

/// Under the lock. Where messages cannot be given back, the subscribers first get some time for all that is held.
bool ReceiptFeed::finished(Instant now, bool unvouched) {
    cut_off_ |= site_->links().capabilities.renews || now >= finishing_since_ + visibility();
    const bool all_done = held_.empty() || (cut_off_ && held_.front().block->first >= begun_below_);
    return all_done || now >= finishing_since_ + lease_ || (!unvouched && !can_go_on());
}

Instant ReceiptFeed::step() {
    const Instant now = site_->now();
    std::unique_lock lock{mutex_};
    if (state_ == State::lingering && now >= strays_until_) {
        state_ = State::vacant;
        lock.unlock();
        calls_.quiet();
        return Instant::max();
    }
    if (state_ == State::vacant || state_ == State::lingering) {
        return state_ == State::vacant ? Instant::max() : strays_until_;
    }
    if (now < not_before_ && state_ != State::closing) {
        return not_before_;
    }
    const std::uint64_t passed = passed_by_all();
    for (; !held_.empty() && held_.front().block->end <= std::min(passed, vouched_below_); held_.pop_front()) {
        settlement_.done.push_back(held_.front().receipt);
        held_bytes_ -= held_.front().block->bytes();
    }
    const bool unvouched = !held_.empty() && held_.front().block->end <= passed;
    const bool finishing = state_ == State::finishing;
    if (state_ == State::closing || (finishing && finished(now, unvouched))) {
        cut_off_ = true;
        const bool last_try = !finishing || now >= finishing_since_ + lease_;
        lock.unlock();
        close_receiver(last_try);
        return Instant::min();
    }
    // A turn hides messages, which a process that may be about to lose the partition must not do.
    const bool entitled = detail::shown_by(now, visibility()) < valid_until_;
    const bool takes = !finishing && now >= strays_until_ && can_go_on();
    const std::size_t room = takes ? budget_ - std::min(budget_, held_bytes_) : 0;
    drained_ &= entitled;
    lock.unlock();
    if (unvouched) {
        calls_.look();
    }
    Instant next = now < strays_until_ ? strays_until_ : Instant::max();
    if (entitled) {
        next = std::min(
            next, take_turn({.messages = room > 0 ? messages_at_once : 0, .bytes = room, .idle = messages_at_once}));
    }
    return finishing ? std::min(next, now + finishing_poll) : next;
}

Instant ReceiptFeed::take_turn(const Credit& credit) {
    Turn turn;
    const bool worked = call([&] {
        if (!receiver_) {
            const auto wake = [weak = weak_from_this()] {
                if (const auto self = weak.lock()) {
                    self->task_.request();
                }
            };
            receiver_ = site_->links().transport->receive(queue_, {visibility(), wake});
        }
        turn = receiver_->turn(settlement_, credit, site_->deadline());
    });
    if (credit.messages > 0) {
        received_at_ = site_->now();
        surplus_ = worked ? uses_up(turn.deliveries, credit) : surplus_;
        const std::lock_guard lock{mutex_};
        drained_ = turn.drained && turn.deliveries.empty();
    }
    if (!turn.lost.empty()) {
        site_->notify(Notice::Kind::lease_lost, "a lease was lost; its events may be delivered again");
    }
    if (turn.deliveries.empty()) {
        return worked ? turn.call_by : not_before_;
    }
    add(turn.deliveries);
    return Instant::min();
}

void ReceiptFeed::close_receiver(bool last_try) {
    const bool closed = !receiver_ || call([this] { receiver_->close(settlement_, site_->deadline()); });
    if (!closed && !last_try) {
        return;
    }
    receiver_.reset();
    settlement_ = {};
    {
        const std::lock_guard lock{mutex_};
        const bool kept = !site_->links().capabilities.renews && (std::exchange(surplus_, false) || !held_.empty());
        if (!closed || kept) {
            strays_until_ =
                std::max(strays_until_, detail::shown_by(closed ? received_at_ : site_->now(), visibility()));
        }
        held_.clear();
        held_bytes_ = 0;
        state_ = State::lingering;
        failure_.clear();
    }
    wake_readers();
}

/// Makes a call that carries the settlement, and returns whether it worked.
bool ReceiptFeed::call(const std::function<void()>& its_call) {
    std::optional<std::string> failure;
    try {
        its_call();
    } catch (const Unavailable& error) {
        failure = error.what();
    } catch (const std::exception& error) {
        // It may have hidden messages that never arrived here.
        failure = error.what();
        strays_until_ = detail::shown_by(site_->now(), visibility());
    }
    std::unique_lock lock{mutex_};
    const bool was_failing = !std::exchange(failure_, failure.value_or("")).empty();
    lock.unlock();
    if (failure) {
        not_before_ = site_->now() + backoff_.next();
        site_->links().notices->back_end_failed(*failure);
        return false;
    }
    settlement_ = {};
    backoff_.reset();
    if (was_failing) {
        site_->links().notices->back_end_worked();
    }
    return true;
}

void ReceiptFeed::add(const std::vector<Delivery>& deliveries) {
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
