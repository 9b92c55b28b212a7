#include "streams/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::streams {
namespace {

/// Longer than any hand-over takes.
constexpr Duration stalled_after = 2 * default_partition_lease;

std::optional<Duration> age_of(const Site& site, std::uint32_t partition, std::uint64_t sequence, Timestamp now,
                               Instant deadline) {
    const auto time = site.partitions()->time_of(site.keys.queue(partition), sequence, deadline);
    return time ? std::optional{std::max(now - *time, Duration::zero())} : std::nullopt;
}

SubscriptionInfo describe_subscription(const Site& site, const Directory& directory, const std::string& name,
                                       const std::vector<Partitions::Bounds>& bounds, Instant deadline) {
    const Roster& roster = directory.rosters.at(name);
    SubscriptionInfo info{.name = name,
                          .selector = roster.record->selector,
                          .members = roster.living(directory.now),
                          .expiry = roster.record->expiry,
                          .fault = roster.record->fault};
    info.unattended =
        info.members > 0 ? Duration::zero() : std::max(directory.now - roster.last_written, Duration::zero());
    const auto agents = directory.rosters.find(Keys::agents);
    const Roster& owners = agents != directory.rosters.end() ? agents->second : roster;
    for (const std::uint32_t number : roster.record->partitions) {
        const auto stored = owners.cursors.find(number);
        const Cursor cursor = stored != owners.cursors.end() ? Cursor::decode(stored->second.value) : Cursor{};
        SubscriptionInfo::Partition& partition = info.partitions.emplace_back(SubscriptionInfo::Partition{number});
        if (owners.alive(cursor.owner, directory.now)) {
            partition.owner = owners.members.at(cursor.owner).record.label;
        }
        if (const std::uint64_t oldest = std::max(cursor.low_water(), bounds[number].first);
            oldest < bounds[number].next) {
            partition.lag = bounds[number].next - oldest;
            partition.oldest_age = age_of(site, number, oldest, directory.now, deadline);
        }
        add_halted(cursor, site.keys.domain(site.definition, number), info.halted);
    }
    return info;
}

}  // namespace

ProviderStats describe(const Site& site, Instant deadline) {
    const Directory directory = site.directory(deadline);
    const std::optional<Store::Record> stored = site.store().get(site.keys.definition(), deadline);
    ProviderStats stats{site.keys.name(), site.keys.ordered_queue(),
                        (stored ? Definition::decode(stored->value) : site.definition).retention};
    std::vector<Partitions::Bounds> bounds(site.definition.partitions);
    stats.partitions.resize(bounds.size());
    for (std::uint32_t number = 0; site.partitions() != nullptr && number < bounds.size(); ++number) {
        const Partitions::Bounds& its = bounds[number] = site.partitions()->bounds(site.keys.queue(number), deadline);
        if (its.first < its.next) {
            stats.partitions[number] = {its.next - its.first, its.bytes,
                                        age_of(site, number, its.first, directory.now, deadline)};
        }
    }
    for (const auto& [name, roster] : directory.rosters) {
        if (roster.record) {
            stats.subscriptions.push_back(describe_subscription(site, directory, name, bounds, deadline));
        }
    }
    return stats;
}

void add_halted(const Cursor& cursor, const std::string& domain, std::vector<Halted>& into) {
    for (const Cursor::Held& held : cursor.held) {
        if (held.halted) {
            into.push_back({held.key, Position{domain, held.from}, held.reason});
        }
    }
}

void add_problems(const ProviderStats& provider, Duration abandoned_after, std::vector<Problem>& into) {
    for (const SubscriptionInfo& info : provider.subscriptions) {
        add_problems(provider.name, info.name, info.fault, info.halted, into);
        std::uint64_t lag = 0;
        for (const SubscriptionInfo::Partition& partition : info.partitions) {
            lag += partition.lag;
            if (info.members > 0 && info.fault.empty() && partition.owner.empty() &&
                partition.oldest_age > stalled_after) {
                into.push_back(
                    {Problem::Kind::stalled, provider.name, info.name,
                     fmt::format("nobody reads partition {}, where {} events wait", partition.number, partition.lag)});
            }
        }
        if (info.members == 0 && info.unattended >= abandoned_after && (lag > 0 || !provider.ordered_queue)) {
            into.push_back({Problem::Kind::abandoned, provider.name, info.name,
                            fmt::format("no process has run it for {} s, and {} events wait",
                                        info.unattended / std::chrono::seconds{1}, lag)});
        }
    }
}

void add_problems(const std::string& provider, const std::string& subscription, const std::string& fault,
                  const std::vector<Halted>& halted, std::vector<Problem>& into) {
    if (!fault.empty()) {
        into.push_back({Problem::Kind::faulted, provider, subscription, fault});
    }
    for (const Halted& each : halted) {
        into.push_back({Problem::Kind::halted, provider, subscription,
                        fmt::format("{} is halted: {}", detail::quoted(each.key), each.reason)});
    }
}

}  // namespace millrace::streams
