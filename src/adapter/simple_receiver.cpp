#include "adapter/simple_receiver.hpp"

#include <algorithm>

#include "adapter/stored_delays.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr int renewals_per_lease = 3;

/// Other processes' delayed messages are noticed this late at most.
constexpr Duration slowest_relay = 1s;

}  // namespace

bool SimpleReceiver::Held::any(State state) const { return std::ranges::find(events, state) != events.end(); }

SimpleReceiver::SimpleReceiver(std::shared_ptr<SimpleContext> context, std::string queue, ReceiverOptions options)
    : context_{std::move(context)},
      queue_{std::move(queue)},
      lease_{options.lease},
      wake_{std::make_shared<std::function<void()>>([woken = woken_, wake = std::move(options.wake)] {
          if (!woken->exchange(true)) {
              wake();
          }
      })},
      found_at_{now()} {
    context_->watch(queue_, wake_);
}

Turn SimpleReceiver::turn(const Settlement& settlement, const Credit& credit, Instant deadline) {
    const bool extends = context_->options.extends;
    settle(settlement);
    complete_done(deadline);
    const auto unwanted = [](const Held& held) { return !held.any(State::out) && !held.any(State::done); };
    if (extends && (!settlement.returned.empty() || now() >= renew_at_)) {
        extend(unwanted, Duration::zero(), deadline);
    }
    if (extends && now() >= renew_at_) {
        const Instant began = now();
        extend([](const Held&) { return true; }, lease_, deadline);
        renew_at_ = began + (lease_ / renewals_per_lease);
    }
    // Without extend(), what was given back waits here. Once it shows again, it is anyone's.
    std::erase_if(
        held_, [&](const auto& entry) { return !entry.second.any(State::out) && entry.second.hidden_until <= now(); });

    if (woken_->exchange(false) || credit.look) {
        poll_at_ = relay_at_ = Instant::min();
    }
    const bool hungry = credit.messages > 0 && credit.bytes > 0;
    const bool relays = context_->services.store != nullptr;
    if (hungry && relays && now() >= relay_at_) {
        relay(deadline);
    }
    const bool has_waiting = std::ranges::any_of(
        held_, [](const auto& entry) { return entry.second.any(State::waiting) && !entry.second.any(State::out); });
    if (hungry && !has_waiting && now() >= poll_at_) {
        fetch(std::min<std::size_t>(credit.messages, context_->options.max_batch), deadline);
    }
    Turn turn;
    Credit left = credit;
    deliver(left, turn);
    renew_at_ = held_.empty() || !extends ? Instant::max() : std::min(renew_at_, now() + (lease_ / renewals_per_lease));
    turn.drained = hungry && empty_ && left.messages > 0 && !has_waiting;
    turn.call_by = hungry ? std::min({renew_at_, poll_at_, relays ? relay_at_ : Instant::max()}) : renew_at_;
    return turn;
}

void SimpleReceiver::close(const Settlement& settlement, Instant deadline) {
    settle(settlement);
    complete_done(deadline);
    if (context_->options.extends) {
        extend([](const Held&) { return true; }, Duration::zero(), deadline);
    }
}

void SimpleReceiver::settle(const Settlement& settlement) {
    for (const auto& [ranges, state] :
         {std::pair{&settlement.done, State::done}, std::pair{&settlement.returned, State::waiting}}) {
        for (const ReceiptRange& range : *ranges) {
            const auto found = by_receipt_.find(range.receipt);
            if (found == by_receipt_.end()) {
                continue;
            }
            std::vector<State>& events = found->second->events;
            for (std::uint64_t index = range.first; index < std::min(range.first + range.count, events.size());
                 ++index) {
                events[index] = events[index] == State::out ? state : events[index];
            }
            if (!found->second->any(State::out)) {
                by_receipt_.erase(found);
            }
        }
    }
}

void SimpleReceiver::complete_done(Instant deadline) {
    std::vector<SimpleQueue::Received> done;
    for (const auto& entry : held_) {
        if (!entry.second.any(State::out) && !entry.second.any(State::waiting)) {
            done.push_back(entry.second.message);
        }
    }
    for (std::span<const SimpleQueue::Received> rest = done; !rest.empty();) {
        const auto batch = rest.first(std::min(rest.size(), context_->options.max_batch));
        context_->queue->complete(queue_, batch, deadline);
        for (const SimpleQueue::Received& message : batch) {
            held_.erase({message.sequence, message.part});
        }
        rest = rest.subspan(batch.size());
    }
}

/// With no lease, it lets go of them.
void SimpleReceiver::extend(const std::function<bool(const Held&)>& chosen, Duration lease, Instant deadline) {
    std::vector<SimpleQueue::Received> messages;
    for (const auto& entry : held_) {
        if (chosen(entry.second)) {
            messages.push_back(entry.second.message);
        }
    }
    for (std::span<SimpleQueue::Received> rest = messages; !rest.empty();) {
        const auto batch = rest.first(std::min(rest.size(), context_->options.max_batch));
        const Instant began = now();
        context_->queue->extend(queue_, batch, lease, deadline);
        for (const SimpleQueue::Received& message : batch) {
            const auto held = held_.find({message.sequence, message.part});
            held->second.message.receipt = message.receipt;
            held->second.hidden_until = began + lease;
            if (lease == Duration::zero()) {
                by_receipt_.erase(held->second.receipt);
                held_.erase(held);
            }
        }
        rest = rest.subspan(batch.size());
    }
    if (lease == Duration::zero() && !messages.empty()) {
        context_->ring(queue_);
    }
}

void SimpleReceiver::relay(Instant deadline) {
    const auto send = [&](const Frame& frame) { context_->send(queue_, context_->encode(frame), deadline); };
    const std::optional<Duration> next = relay_deferred(context_->services, queue_, send, deadline);
    relay_at_ = now() + std::min(next.value_or(slowest_relay), slowest_relay);
    if (next == Duration::zero()) {
        poll_at_ = Instant::min();
    }
}

void SimpleReceiver::fetch(std::size_t most, Instant deadline) {
    const Instant began = now();
    std::vector<SimpleQueue::Received> messages = context_->queue->receive(queue_, most, lease_, deadline);
    empty_ = messages.size() < most;
    for (SimpleQueue::Received& message : messages) {
        // One that is held already came back because its lease ran out. Only the receipt is new.
        Held& held = held_[{message.sequence, message.part}];
        if (held.events.empty()) {
            held.delivery = context_->decode(message);
            held.events.resize(held.delivery.slices.front().count, State::waiting);
            found_at_ = began;
        }
        message.bytes = std::string{};
        held.message = std::move(message);
        held.hidden_until = began + lease_;
    }
    const auto pause = std::clamp<Instant::duration>((began - found_at_) / 8, 1ms, context_->options.slowest_poll);
    poll_at_ = messages.empty() ? now() + pause : now();
}

void SimpleReceiver::deliver(Credit& credit, Turn& turn) {
    for (auto& entry : held_) {
        Held& held = entry.second;
        if (credit.messages == 0 || credit.bytes == 0) {
            break;
        }
        if (held.any(State::out) || !held.any(State::waiting)) {
            continue;
        }
        const auto first = std::ranges::find(held.events, State::waiting);
        auto last = std::find_if(first, held.events.end(), [](State state) { return state != State::waiting; });
        last = first + std::min<std::ptrdiff_t>(last - first, credit.messages);
        std::fill(first, last, State::out);
        Delivery delivery = held.delivery;
        delivery.receipt = held.receipt = ++last_receipt_;
        delivery.first = static_cast<std::uint64_t>(first - held.events.begin());
        Slice& slice = delivery.slices.front();
        slice.first = static_cast<std::uint32_t>(delivery.first);
        slice.count = static_cast<std::uint32_t>(last - first);
        credit.messages -= slice.count;
        credit.bytes -= std::min(credit.bytes, slice.frame->bytes());
        by_receipt_[held.receipt] = &held;
        turn.deliveries.push_back(std::move(delivery));
    }
}

}  // namespace millrace::detail
