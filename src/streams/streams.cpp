// The public calls on providers and ordered queues.

#include <fmt/core.h>

#include <millrace/bus.hpp>
#include <numeric>

#include "core/text.hpp"
#include "core/validation.hpp"
#include "streams/hub.hpp"
#include "streams/registry.hpp"
#include "streams/report.hpp"
#include "streams/selection.hpp"

namespace millrace {
namespace {

using streams::Gateway;
using streams::Hub;
using streams::Site;

const Site& site_of(const Gateway& gateway) { return gateway.provider->site(); }

void expect_readable(const Gateway& gateway) {
    if (gateway.direction == Direction::write_only) {
        throw UsageError{fmt::format("the provider {} was opened write-only", detail::quoted(gateway.outlet->name()))};
    }
}

streams::SubscriptionRecord record_for(const Gateway& gateway, const Selector& selector) {
    expect_readable(gateway);
    streams::validate(selector);
    std::vector<std::uint32_t> partitions(site_of(gateway).definition.partitions);
    std::iota(partitions.begin(), partitions.end(), 0);
    if (selector.kind == Selector::Kind::stream) {
        partitions = {gateway.outlet->partition_of(selector.text)};
    }
    return {0, selector, std::move(partitions), std::nullopt};
}

}  // namespace

detail::RawStreams Bus::open_streams(std::string_view name, const StreamOptions& options,
                                     detail::PayloadKind kind) const {
    return detail::RawStreams{Hub::of(runtime())->open({name, false}, options, kind)};
}

// It is a provider that retains only what its one subscription has not read. Retention is shortened last, once that
// subscription is there to hold it back.
detail::RawStreams Bus::open_ordered_queue(std::string_view name, const OrderedQueueOptions& options,
                                           detail::PayloadKind kind) const {
    const auto hub = Hub::of(runtime());
    StreamOptions terms{.partitions = options.partitions, .max_bytes = options.max_bytes, .mapper = options.mapper};
    const detail::RawStreams queue{hub->open({name, true}, terms, kind)};
    queue.create(Selector::all(), detail::ordered_queue_subscription, {});
    terms.retention = Duration::zero();
    return detail::RawStreams{hub->open({name, true}, terms, kind)};
}

std::vector<ProviderStats> Bus::provider_stats() const {
    return runtime()->links()->store ? Hub::of(runtime())->stats() : std::vector<ProviderStats>{};
}

std::vector<Problem> Bus::health(Duration abandoned_after) const {
    return runtime()->links()->store ? Hub::of(runtime())->health(abandoned_after) : std::vector<Problem>{};
}

namespace detail {

RawPublisher RawStreams::publisher(std::string_view ns, std::string_view key) const {
    streams::validate_namespace(ns);
    validate_key(key);
    std::string both;
    both.reserve(ns.size() + 1 + key.size());
    both.append(ns).append(1, '/').append(key);
    return {gateway_->outlet, std::move(both)};
}

RawPublisher RawStreams::keyed_publisher() const { return RawPublisher{gateway_->outlet}; }

Subscription RawStreams::subscribe(const Selector& selector, std::string_view name, Handlers handlers,
                                   const SubscribeOptions& options) const {
    if (site_of(*gateway_).keys.ordered_queue() &&
        (options.from || options.filter || options.on_end || options.expiry)) {
        throw UsageError{"an ordered queue's consumer takes no from, filter, on_end or expiry"};
    }
    return Subscription{
        gateway_->provider->subscribe(name, record_for(*gateway_, selector), std::move(handlers), options)};
}

void RawStreams::create(const Selector& selector, std::string_view name, const SubscribeOptions& options) const {
    gateway_->provider->create(name, record_for(*gateway_, selector), options);
    gateway_->provider->keep_house();
}

const std::string& RawStreams::name() const noexcept { return gateway_->outlet->name(); }
std::uint32_t RawStreams::partition_of(std::string_view key) const { return gateway_->outlet->partition_of(key); }

ProviderStats RawStreams::stats() const {
    const Site& site = site_of(*gateway_);
    return site.runtime->inspect([&site](Instant deadline) { return streams::describe(site, deadline); });
}

bool RawStreams::unsubscribe(std::string_view name) const {
    expect_readable(*gateway_);
    return gateway_->provider->change(name, [name](const Site& site, Instant deadline) {
        return streams::remove_subscription(site, name, deadline);
    });
}

void RawStreams::seek(std::string_view name, const Start& to) const {
    expect_readable(*gateway_);
    gateway_->provider->change(name, [&](const Site& site, Instant deadline) {
        streams::seek_subscription(site, name, to, deadline);
        return true;
    });
}

void RawStreams::resume(std::string_view name, std::optional<std::string_view> key) const {
    expect_readable(*gateway_);
    gateway_->provider->resume(name, key);
}

void RawStreams::set_running(bool running) const { gateway_->provider->set_running(running); }
std::size_t RawStreams::running_agents() const { return gateway_->provider->running_agents(); }

}  // namespace detail
}  // namespace millrace
