#include "adapter/simple_receiver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/errors.hpp>

#include "adapter/stored_delays.hpp"
#include "adapter/visibility.hpp"
#include "adapter/wire_format.hpp"
#include "core/validation.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr int renewals_per_lease = 3;

/// Other processes' delayed messages are noticed this late at most.
constexpr Duration slowest_relay = 1s;

/// What one worker gave back may be slow. For this long the others do not prefetch, or one would take it all again.
constexpr Duration frugal_time = 100ms;

}  // namespace

SimpleReceiver::SimpleReceiver(std::shared_ptr<SimpleContext> context, std::string queue, ReceiverOptions options)
    : context_{std::move(context)},
      queue_{std::move(queue)},
      lease_{options.lease},
      partition_{queue_.starts_with(partition_prefix)},
      found_at_{now()} {
    bell_->wake = std::move(options.wake);
    context_->watch(queue_, bell_);
}

// Renewing comes first: it must go on while other calls fail, and it finds the acks that come too late.
Turn SimpleReceiver::turn(const Settlement& settlement, const Credit& credit, Instant deadline) {
    const bool extends = context_->options.extends;
    if (extends && now() >= renew_at_) {
        renew(deadline);
    }
    settle(settlement.done, Held::done);
    settle(settlement.returned, Held::waiting);
    for (const std::uint64_t receipt : lost_) {
        const ReceiptRange rest{receipt, receipt, next_number_ - receipt};
        settle({&rest, 1}, Held::waiting);
    }
    complete_finished(deadline);
    if (!extends) {
        // What cannot be given back waits here, ahead of later messages, until it is sure to show again.
        for (const Key& key : untouched()) {
            if (now() >= held_.at(key).shown_by) {
                forget(key);
                poll_at_ = Instant::min();
            }
        }
    } else if (!settlement.returned.empty()) {
        give_back(untouched(), deadline);
    }

    answer_bell(credit.look);
    Credit left = credit;
    left.messages = now() < frugal_until_ ? std::min(credit.messages, credit.idle) : credit.messages;
    const bool hungry = left.messages > 0 && left.bytes > 0;
    const bool relays = context_->services.store && !partition_;
    if (hungry && relays && now() >= relay_at_) {
        relay(deadline);
    }
    if (hungry && waiting_.empty() && now() >= poll_at_) {
        fetch(std::min<std::size_t>(left.messages, context_->options.max_batch), deadline);
    }
    Turn turn{.deliveries = {}, .lost = {lost_.begin(), lost_.end()}};
    lost_.clear();
    deliver(left, turn);
    renew_at_ = held_.empty() ? Instant::max() : renew_at_;
    turn.drained = hungry && empty_ && left.messages > 0 && waiting_.empty();
    turn.call_by = hungry ? std::min({renew_at_, poll_at_, relays ? relay_at_ : Instant::max()}) : renew_at_;
    return turn;
}

void SimpleReceiver::close(const Settlement& settlement, Instant deadline) {
    settle(settlement.done, Held::done);
    complete_finished(deadline);
    if (context_->options.extends) {
        give_back(all_held(), deadline);
    }
}

void SimpleReceiver::answer_bell(bool look) {
    const bool returned = bell_->returned.exchange(false);
    frugal_until_ = returned ? now() + frugal_time : frugal_until_;
    poll_at_ = bell_->sent.exchange(false) || returned || look ? Instant::min() : poll_at_;
    relay_at_ = bell_->deferred.exchange(false) || look ? Instant::min() : relay_at_;
}

void SimpleReceiver::renew(Instant deadline) {
    give_back(untouched(), deadline);
    const Instant began = now();
    extend(all_held(), lease_, deadline);
    renew_at_ = began + (lease_ / renewals_per_lease);
}

void SimpleReceiver::settle(std::span<const ReceiptRange> ranges, std::uint64_t state) {
    for (const ReceiptRange& range : ranges) {
        auto out = out_.lower_bound(range.first);
        for (; out != out_.end() && out->first < range.first + range.count && out->second.receipt == range.receipt;
             out = out_.erase(out)) {
            Held& held = held_.at(out->second.key);
            held.events[out->second.index] = state;
            if (state == Held::waiting) {
                waiting_.insert(out->second.key);
            } else if (--held.unfinished == 0) {
                finished_.insert(out->second.key);
            }
        }
    }
}

void SimpleReceiver::complete_finished(Instant deadline) {
    const Keys keys{finished_.begin(), finished_.end()};
    for (std::size_t first = 0; first < keys.size(); first += context_->options.max_batch) {
        const std::vector<SimpleQueue::Received> batch = batch_of(keys, first);
        context_->queue->complete(queue_, batch, deadline);
        for (std::size_t index = 0; index < batch.size(); ++index) {
            forget(keys[first + index]);
        }
    }
}

void SimpleReceiver::give_back(const Keys& keys, Instant deadline) {
    if (!keys.empty()) {
        extend(keys, Duration::zero(), deadline);
        context_->ring(queue_, &SimpleContext::Bell::returned);
    }
}

void SimpleReceiver::extend(const Keys& keys, Duration lease, Instant deadline) {
    for (std::size_t first = 0; first < keys.size(); first += context_->options.max_batch) {
        std::vector<SimpleQueue::Received> batch = batch_of(keys, first);
        context_->queue->extend(queue_, batch, lease, deadline);
        for (std::size_t index = 0; index < batch.size(); ++index) {
            const Key& key = keys[first + index];
            if (batch[index].lost || lease == Duration::zero()) {
                forget(key);
            } else {
                held_.at(key).message.receipt = std::move(batch[index].receipt);
            }
        }
    }
}

/// If any of its events are out, their deliveries are lost.
void SimpleReceiver::forget(const Key& key) {
    for (const std::uint64_t number : held_.at(key).events) {
        if (const auto out = out_.extract(number)) {
            lost_.insert(out.mapped().receipt);
        }
    }
    held_.erase(key);
    waiting_.erase(key);
    finished_.erase(key);
}

void SimpleReceiver::relay(Instant deadline) {
    const auto send = [&](std::string_view packed) {
        std::vector<std::string> messages;
        try {
            messages = to_wire(context_->options, queue_, *Frame::unpack(packed));
        } catch (const DecodeError&) {
            messages = {std::string{packed}};  // Whoever receives it parks it.
        }
        std::size_t sent = 0;
        context_->send(queue_, messages, sent, deadline);
    };
    const std::optional<Duration> next = relay_deferred(context_->services, queue_, send, deadline);
    relay_at_ = now() + std::min(next.value_or(slowest_relay), slowest_relay);
    if (next == Duration::zero()) {
        poll_at_ = Instant::min();
    }
}

void SimpleReceiver::fetch(std::size_t most, Instant deadline) {
    const Instant began = now();
    std::vector<SimpleQueue::Received> messages = context_->queue->receive(queue_, most, lease_, deadline);
    const Instant shown = shown_by(now(), lease_);
    empty_ = messages.empty();
    if (!empty_ && context_->options.extends) {
        renew_at_ = std::min(renew_at_, began + (lease_ / renewals_per_lease));
    }
    for (SimpleQueue::Received& message : messages) {
        // One that is held already came back because its lease ran out. Only the receipt is new.
        const std::size_t digest = std::hash<std::string>{}(message.bytes);
        const auto [entry, is_new] = held_.try_emplace({message.sequence, message.part});
        Held& held = entry->second;
        if (is_new) {
            held.digest = digest;
            held.delivery = from_wire(context_->options, message);
            held.unfinished = held.delivery.slices.front().count;
            held.events.resize(held.unfinished, Held::waiting);
            waiting_.insert(entry->first);
            found_at_ = began;
        } else if (held.digest != digest) {
            throw Error{fmt::format("the adapter gave two messages the sequence number {}", message.sequence)};
        }
        std::string{}.swap(message.bytes);
        held.message = std::move(message);
        held.shown_by = shown;
    }
    const auto pause = std::clamp<Instant::duration>((began - found_at_) / 8, 1ms, context_->options.slowest_poll);
    poll_at_ = empty_ ? now() + pause : Instant::min();
}

// Neighbours share a delivery, so that a batch handler gets them together.
void SimpleReceiver::deliver(Credit& credit, Turn& turn) {
    while (!waiting_.empty() && credit.messages > 0 && credit.bytes > 0) {
        const Key& key = *waiting_.begin();
        Held& held = held_.at(key);
        const Delivery::Standing standing = held.delivery.standing;
        if (partition_ || turn.deliveries.empty() || standing == Delivery::Standing::unfit ||
            standing != turn.deliveries.back().standing) {
            Delivery& begun = turn.deliveries.emplace_back(held.delivery);
            begun.receipt = begun.first = next_number_;
            begun.slices.clear();
        } else {
            turn.deliveries.back().sequence.reset();
        }
        Delivery& delivery = turn.deliveries.back();
        auto event = std::ranges::find(held.events, Held::waiting);
        Slice slice{held.delivery.slices.front().frame, static_cast<std::uint32_t>(event - held.events.begin())};
        for (; event != held.events.end() && *event == Held::waiting && slice.count < credit.messages; ++event) {
            *event = next_number_++;
            out_.emplace(*event, Out{delivery.receipt, key, slice.first + slice.count++});
        }
        credit.messages -= slice.count;
        credit.bytes -= std::min(credit.bytes, slice.frame->bytes());
        delivery.slices.push_back(std::move(slice));
        if (std::find(event, held.events.end(), Held::waiting) == held.events.end()) {
            waiting_.erase(waiting_.begin());
        }
    }
}

SimpleReceiver::Keys SimpleReceiver::all_held() const {
    Keys keys;
    keys.reserve(held_.size());
    for (const auto& entry : held_) {
        keys.push_back(entry.first);
    }
    return keys;
}

/// The messages of which no event is out or done. Any other would repeat events if it went back.
SimpleReceiver::Keys SimpleReceiver::untouched() const {
    Keys keys;
    std::ranges::copy_if(waiting_, std::back_inserter(keys), [this](const Key& key) {
        return std::ranges::all_of(held_.at(key).events, [](std::uint64_t state) { return state == Held::waiting; });
    });
    return keys;
}

std::vector<SimpleQueue::Received> SimpleReceiver::batch_of(const Keys& keys, std::size_t first) const {
    std::vector<SimpleQueue::Received> batch;
    for (std::size_t index = first; index < std::min(keys.size(), first + context_->options.max_batch); ++index) {
        batch.push_back(held_.at(keys[index]).message);
    }
    return batch;
}

}  // namespace millrace::detail
