#include <millrace/subscription.hpp>

#include "runtime/handling.hpp"
#include "streams/provider.hpp"
#include "streams/registry.hpp"

namespace millrace {
namespace {

using streams::Subscriber;

Subscriber& subscriber_of(const std::shared_ptr<Subscriber>& subscriber) {
    if (!subscriber) {
        throw UsageError{"this Subscription was moved from"};
    }
    return *subscriber;
}

bool called_by_own_handler(const Subscriber& subscriber) { return detail::Handling::is_of(subscriber.lanes.get()); }

Instant deadline_for(const Subscriber& subscriber, Duration timeout) {
    if (called_by_own_handler(subscriber)) {
        throw UsageError{"a handler cannot wait for its own subscription: call stop()"};
    }
    return subscriber.provider->site().runtime->deadline_after(timeout);
}

bool drain_by(const Subscriber& subscriber, Instant deadline) {
    const bool clean = detail::drain_one(subscriber.member, deadline);
    subscriber.provider->wind_down(deadline + detail::Activity::grace);
    return clean;
}

}  // namespace

Subscription::Subscription(std::shared_ptr<Subscriber> subscriber) noexcept : subscriber_{std::move(subscriber)} {}

Subscription& Subscription::operator=(Subscription&& other) noexcept {
    if (this != &other) {
        const Subscription replaced{std::exchange(subscriber_, std::move(other.subscriber_))};
    }
    return *this;
}

Subscription::~Subscription() {
    if (!subscriber_) {
        return;
    }
    if (called_by_own_handler(*subscriber_)) {
        subscriber_->member->stop();
        return;
    }
    drain_by(*subscriber_, subscriber_->provider->site().runtime->deadline_after(default_drain_timeout));
    subscriber_->member->join();
}

void Subscription::stop() { subscriber_of(subscriber_).member->stop(); }

bool Subscription::drain(Duration timeout) {
    const Subscriber& subscriber = subscriber_of(subscriber_);
    return drain_by(subscriber, deadline_for(subscriber, timeout));
}

bool Subscription::wait_for(Duration timeout) {
    const Subscriber& subscriber = subscriber_of(subscriber_);
    return subscriber.member->wait_until_ended(deadline_for(subscriber, timeout));
}

void Subscription::checkpoint() {
    const Subscriber& subscriber = subscriber_of(subscriber_);
    const detail::Runtime& runtime = *subscriber.provider->site().runtime;
    if (!subscriber.member->checkpoint(runtime.deadline_after(runtime.timeout()))) {
        throw Unavailable{"the checkpoint could not be stored: " + subscriber.stats().failure};
    }
}

void Subscription::resume(std::optional<std::string_view> key) {
    const Subscriber& subscriber = subscriber_of(subscriber_);
    if (const std::string& name = subscriber.member->terms().name; name.empty()) {
        subscriber.member->resume(key);
    } else {
        subscriber.provider->resume(name, key);
    }
}

void Subscription::unsubscribe() {
    const Subscriber& subscriber = subscriber_of(subscriber_);
    const std::string& name = subscriber.member->terms().name;
    if (subscriber.provider->site().keys.ordered_queue()) {
        throw UsageError{"an ordered queue's consumer cannot unsubscribe: call drain()"};
    }
    drain();
    if (!name.empty()) {
        subscriber.provider->change(name, [&name](const streams::Site& site, Instant deadline) {
            return streams::remove_subscription(site, name, deadline);
        });
    }
}

SubscriptionStats Subscription::stats() const { return subscriber_of(subscriber_).stats(); }

}  // namespace millrace
