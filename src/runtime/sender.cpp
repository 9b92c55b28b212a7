#include "runtime/sender.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millrace::detail {
namespace {

/// A first send gets this part of the confirm timeout, which leaves time for another if its connection is dead.
constexpr int first_attempt_parts = 3;

}  // namespace

Sender::Sender(std::shared_ptr<const Links> links, SendQueue& queue, const Exchanges& exchanges)
    : links_{std::move(links)},
      queue_{&queue},
      exchanges_{&exchanges},
      task_{links_->scheduler, Scheduler::Pool::sending} {}

void Sender::start(std::weak_ptr<void> owner) {
    task_.bind(std::move(owner), [this] { return round(); });
}

void Sender::tell_of_full_queues(std::function<void(std::string_view)> listener) {
    const std::lock_guard lock{listener_mutex_};
    listener_ = std::move(listener);
}

void Sender::on_full(std::string_view queue) {
    const std::lock_guard lock{listener_mutex_};
    if (listener_) {
        listener_(queue);
    }
}

Instant Sender::round() {
    Instant now = links_->scheduler->now();
    expire(now);
    if (now >= not_before_) {
        if (!shipment_) {
            shipment_.emplace(queue_->take(now));
        }
        if (!shipment_->empty()) {
            attempt(now);
            now = links_->scheduler->now();
        }
    }
    if (shipment_ && shipment_->empty()) {
        shipment_.reset();
    }
    const Instant ready = std::max(shipment_ ? Instant::min() : queue_->next_ready(), not_before_);
    const Instant next = shipment_ ? std::min(ready, shipment_->deadline()) : ready;
    return next <= now ? Instant::min() : next;
}

void Sender::expire(Instant now) {
    const auto timeout = queue_->limits().confirm_timeout.count();
    const auto unsent = [&] {
        return std::make_exception_ptr(Refused{
            Refused::Reason::unavailable, fmt::format("the message could not be sent in {} ms: {}", timeout,
                                                      trouble_.empty() ? "earlier commits took too long" : trouble_)});
    };
    if (shipment_ && shipment_->deadline() <= now) {
        finish(shipment_->take_until(now),
               shipment_->in_doubt() ? std::make_exception_ptr(OutcomeUnknown{fmt::format(
                                           "the message was sent, but not confirmed in {} ms: {}", timeout, trouble_)})
                                     : unsent());
        if (shipment_->empty()) {
            shipment_.reset();
        }
    }
    if (std::vector<Parcel> expired = queue_->take_expired(now); !expired.empty()) {
        finish(std::move(expired), unsent());
    }
}

void Sender::attempt(Instant now) {
    const Instant soon = now + (queue_->limits().confirm_timeout / first_attempt_parts);
    const Instant deadline = trouble_.empty() ? soon : std::max(soon, shipment_->deadline());
    bool sent = false;
    try {
        const SendBatch& batch = shipment_->prepare(*exchanges_, *links_->scheduler, deadline);
        if (!batch.parts.empty()) {
            sent = true;
            const std::optional<Full> full = links_->transport->send(batch, deadline);
            trouble_.clear();
            backoff_.reset();
            links_->notices->back_end_worked();
            if (full) {
                on_full(full->queue);
                queue_->block(shipment_->meet(*full), *full, now);
                return;
            }
        }
        finish(shipment_->take_until(Instant::max()), nullptr);
    } catch (const Unavailable& error) {
        try_later(error);
    } catch (const OutcomeUnknown& error) {
        if (sent) {
            shipment_->mark_in_doubt();
        }
        try_later(error);
    } catch (const std::exception& error) {
        finish(shipment_->take_until(Instant::max()),
               shipment_->in_doubt() ? std::make_exception_ptr(OutcomeUnknown{error.what()})
                                     : std::make_exception_ptr(Refused{Refused::Reason::back_end, error.what()}));
    }
}

void Sender::try_later(const Error& error) {
    trouble_ = error.what();
    not_before_ = links_->scheduler->now() + backoff_.next();
    links_->notices->back_end_failed(trouble_);
}

/// A failure that a parcel already has is the more exact one.
void Sender::finish(std::vector<Parcel> parcels, const std::exception_ptr& failure) {
    for (Parcel& parcel : parcels) {
        if (parcel.failures.rest == nullptr) {
            parcel.failures.rest = failure;
        }
    }
    queue_->resolve(std::move(parcels));
}

}  // namespace millrace::detail
