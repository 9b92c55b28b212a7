#include "streams/provider.hpp"

#include <fmt/core.h>

#include <set>

#include "core/validation.hpp"
#include "streams/registry.hpp"
#include "streams/report.hpp"
#include "streams/retention.hpp"

namespace millrace::streams {
namespace {

using namespace std::chrono_literals;

/// Where checkpoints are not stored they cost little, and on a queue they are what makes room.
constexpr Duration local_checkpoint_interval = 5ms;

constexpr Duration least_retention_pause = 20ms;

Start start_of(const SubscribeOptions& options, const Selector& selector) {
    return options.from.value_or(selector.kind == Selector::Kind::stream ? Start::next() : Start::first());
}

/// Stops the earlier members of this name. Members that are not leased would each get every event, so then it waits.
void make_way(const Site& site, const Membership& membership, const Member::Terms& terms) {
    if (terms.name.empty() || (terms.leased && site.keys.ordered_queue())) {
        return;
    }
    for (const auto& earlier : membership.members()) {
        if (earlier->terms().name != terms.name) {
            continue;
        }
        if (!site.keys.ordered_queue()) {
            earlier->stop();
        }
        const Duration patience = site.keys.ordered_queue() ? Duration::zero() : default_drain_timeout;
        if (!terms.leased && !earlier->wait_until_ended(site.now() + patience)) {
            throw UsageError{
                "on a back end that is not rewindable a bus runs a subscription or an ordered queue once: "
                "drain the earlier handle first"};
        }
    }
}

void validate(const Site& site, const SubscribeOptions& options) {
    detail::validate_range("concurrency", options.concurrency, 1, 1024);
    detail::validate_range("batch_size", options.batch_size, 1, 1U << 20U);
    detail::validate_range("max_held", options.max_held, 1, 1U << 20U);
    detail::validate_range("max_objects", options.max_objects, 1, SIZE_MAX);
    detail::validate_duration("evict_after", options.evict_after, 1ms);
    detail::validate_duration("checkpoint_interval", options.checkpoint_interval);
    detail::validate_duration("lease", options.lease, 200ms);
    detail::validate_duration("maturity", options.maturity);
    detail::validate_duration("expiry", options.expiry.value_or(1ms), 1ms);
    for (const std::uint32_t partition : options.partitions) {
        detail::validate_range("a partition's number", partition, 0, site.definition.partitions - 1);
    }
    options.retry.validate();
}

}  // namespace

SubscriptionStats Subscriber::stats() const {
    SubscriptionStats stats = lanes->stats();
    Member::Status status = member->status();
    stats.partitions = std::move(status.partitions);
    for (std::string failure :
         {status.fault, status.failure, member->terms().name.empty() ? "" : provider->membership().failure()}) {
        stats.failure = stats.failure.empty() ? std::move(failure) : stats.failure;
    }
    if (status.expecting || !stats.failure.empty()) {
        stats.idle = {};
    }
    return stats;
}

std::shared_ptr<Provider> Provider::start(std::shared_ptr<const Site> site, Reading reading) {
    auto provider = std::make_shared<Provider>(std::move(site), std::move(reading));
    provider->retention_.bind(provider, [self = provider.get()] { return self->retain(); });
    return provider;
}

Provider::Provider(std::shared_ptr<const Site> site, Reading reading)
    : site_{std::move(site)},
      reading_{std::move(reading)},
      membership_{Membership::start(site_)},
      retention_{site_->links().scheduler, Scheduler::Pool::io},
      feeds_(site_->definition.partitions) {}

SubscriptionRecord Provider::create(std::string_view name, SubscriptionRecord record,
                                    const SubscribeOptions& options) const {
    detail::validate_name("subscription", name);
    validate(*site_, options);
    record.id = random_id(site_->scheduler());
    record.expiry = options.expiry;
    return site_->runtime->change([&](Instant deadline) {
        return create_subscription(*site_, name, record, start_of(options, record.selector), deadline);
    });
}

std::shared_ptr<Subscriber> Provider::subscribe(std::string_view name, SubscriptionRecord record,
                                                detail::Handlers handlers, SubscribeOptions options) {
    const bool rewindable = site_->partitions() != nullptr;
    const bool leased = rewindable && !name.empty();
    if (handlers.stateful && !leased) {
        throw UsageError{"handler objects with state need a durable subscription on a rewindable back end"};
    }
    Member::Terms terms{.name = std::string{name},
                        .leased = leased,
                        .partitions = record.partitions,
                        .lease = options.lease,
                        .checkpoint_interval = rewindable ? options.checkpoint_interval : local_checkpoint_interval,
                        .maturity = options.maturity,
                        .fixed = options.partitions};
    if (name.empty()) {
        validate(*site_, options);
        const std::vector<std::uint64_t> firsts = site_->runtime->change([&](Instant deadline) {
            return resolve_start(*site_, start_of(options, record.selector), record.partitions, deadline);
        });
        for (std::size_t index = 0; index < firsts.size(); ++index) {
            terms.cursors[record.partitions[index]] = {.seen = firsts[index]};
        }
    } else {
        record = create(name, std::move(record), options);
        terms.subscription_id = record.id;
        keep_house();
    }
    if (record.selector.kind == Selector::Kind::stream) {
        options.concurrency = 1;
    }
    make_way(*site_, *membership_, terms);
    if (const std::lock_guard lock{mutex_}; !rewindable && !agents_) {
        agents_ = ReceiptAgents::start(site_, membership_, reading_.budget, options);
    }

    const std::optional<std::uint64_t> limit = options.limit;
    const std::shared_ptr<Crew> crew{
        new Crew{site_, record.selector, !name.empty(),
                 Courier{site_, terms.name, Keys::states(record.id), std::move(handlers), std::move(options)}}};
    crew->allowance = limit.value_or(UINT64_MAX);
    const auto member = std::make_shared<Member>(site_, membership_, terms);
    crew->member = member;
    const auto lanes = Lanes::make(
        crew, terms.name, [self = shared_from_this()](std::uint32_t partition) { return self->feed(partition); });
    auto subscriber = std::make_shared<Subscriber>(Subscriber{shared_from_this(), member, lanes, record.selector});
    member->start(lanes);
    if (limit == 0) {
        member->stop();
    }
    const std::lock_guard lock{mutex_};
    std::erase_if(subscribers_, [](const auto& each) { return each.expired(); });
    subscribers_.push_back(subscriber);
    return subscriber;
}

bool Provider::change(std::string_view name, const std::function<bool(const Site&, Instant)>& call) const {
    detail::validate_name("subscription", name);
    const bool result = site_->runtime->change([&](Instant deadline) { return call(*site_, deadline); });
    const std::uint64_t look = membership_->look_now();
    for (const auto& member : membership_->members()) {
        if (member->terms().name == name) {
            member->wait_for_view(look, site_->now() + 2s);
        }
    }
    return result;
}

void Provider::resume(std::string_view name, std::optional<std::string_view> key) const {
    if (key && key->empty()) {
        throw UsageError{"the key to resume is empty"};
    }
    change(name, [&](const Site& site, Instant deadline) {
        resume_subscription(site, name, key, deadline);
        return true;
    });
}

void Provider::set_running(bool running) const {
    membership_->suspend(!running);
    if (running) {
        return;
    }
    const Instant deadline = site_->now() + default_drain_timeout;
    for (const auto& member : membership_->members()) {
        if (member->terms().name != Keys::agents && !member->wait_until_vacant(deadline)) {
            throw Unavailable{
                "a handler is still running, or its checkpoint could not be stored; the agents go on stopping"};
        }
    }
    wind_down(deadline);
}

std::size_t Provider::running_agents() const {
    if (const auto receivers = agents()) {
        return receivers->partitions().size();
    }
    std::set<std::uint32_t> partitions;
    for (const auto& member : membership_->members()) {
        const std::vector<std::uint32_t> its = member->status().partitions;
        partitions.insert(its.begin(), its.end());
    }
    return partitions.size();
}

void Provider::wind_down(Instant deadline) const {
    if (const auto receivers = agents()) {
        receivers->wait_if_unused(deadline);
    }
}

void Provider::add_local_problems(std::vector<Problem>& into) const {
    std::vector<std::weak_ptr<Subscriber>> subscribers;
    {
        const std::lock_guard lock{mutex_};
        subscribers = subscribers_;
    }
    for (const auto& weak : subscribers) {
        if (const auto subscriber = weak.lock(); subscriber && !subscriber->member->terms().leased) {
            const std::string& name = subscriber->member->terms().name;
            add_problems(site_->keys.name(), name, name.empty() ? subscriber->member->status().fault : "",
                         subscriber->lanes->stats().halted, into);
        }
    }
}

void Provider::keep_house() { retention_.request(); }

void Provider::close() { closed_ = true; }

std::shared_ptr<Feed> Provider::feed(std::uint32_t partition) {
    const std::lock_guard lock{mutex_};
    if (agents_) {
        return agents_->feed(partition);
    }
    std::shared_ptr<Feed> feed = feeds_.at(partition).lock();
    if (!feed) {
        feeds_[partition] = feed = LogFeed::start(site_, partition, reading_);
    }
    return feed;
}

std::shared_ptr<ReceiptAgents> Provider::agents() const {
    const std::lock_guard lock{mutex_};
    return agents_;
}

Instant Provider::retain() {
    if (closed_ || site_->now() < retained_at_ + least_retention_pause) {
        return closed_ ? Instant::max() : retained_at_ + least_retention_pause;
    }
    Duration pause = 5s;
    try {
        pause = enforce_retention(*site_);
    } catch (const Unavailable&) {
        // Publishers and subscribers report an outage.
    } catch (const OutcomeUnknown&) {
        // A step may be done twice.
    } catch (const Error& error) {
        if (std::exchange(retention_failure_, error.what()) != error.what()) {
            site_->notify(Notice::Kind::error, fmt::format("cannot enforce retention: {}", error.what()));
        }
    }
    retained_at_ = site_->now();
    return retained_at_ + pause;
}

}  // namespace millrace::streams
