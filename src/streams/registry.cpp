#include "streams/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/validation.hpp"
#include "streams/cursor.hpp"

namespace millrace::streams {
namespace {

using Write = Store::Write;
using detail::quoted;

constexpr std::size_t states_at_once = 500;

/// Calls `attempt` until it returns true.
template <class Attempt>
void contend(const Site& site, Instant deadline, Attempt attempt) {
    while (!attempt()) {
        if (site.now() >= deadline) {
            throw Unavailable{"other processes kept changing the provider's subscriptions"};
        }
    }
}

Roster existing(const Site& site, std::string_view name, Instant deadline) {
    Roster roster = site.roster(name, deadline);
    if (!roster.record) {
        throw UsageError{fmt::format("{} has no subscription {}", quoted(site.keys.name()), quoted(name))};
    }
    return roster;
}

std::uint32_t partition_of(const Site& site, const Position& position, const std::vector<std::uint32_t>& partitions) {
    for (const std::uint32_t partition : partitions) {
        if (position.domain() == site.keys.domain(site.definition, partition)) {
            return partition;
        }
    }
    throw UsageError{fmt::format("the position {} is of another provider, or of another stream's partition",
                                 quoted(position.to_string()))};
}

/// Where a subscription to several partitions begins in those that the position is not in.
Timestamp time_at(const Site& site, const Position& position, std::uint32_t partition, Instant deadline) {
    const std::string queue = site.keys.queue(partition);
    if (const auto time = site.partitions()->time_of(queue, position.sequence(), deadline)) {
        return *time;
    }
    return position.sequence() < site.partitions()->bounds(queue, deadline).next ? Timestamp::min() : Timestamp::max();
}

/// The writes that put a subscription's cursors at a start, and that fail if retention has moved meanwhile.
std::vector<Write> placing(const Site& site, std::string_view name, const SubscriptionRecord& record,
                           const Start& start, Instant deadline) {
    const Horizon horizon = Horizon::of(site.store().get(site.keys.horizon(), deadline), site.definition.partitions);
    const std::vector<std::uint64_t> firsts = resolve_start(site, start, record.partitions, deadline);
    std::vector<Write> writes{{.key = site.keys.horizon(), .expected = horizon.version, .value = horizon.encode()}};
    const auto* at = std::get_if<Start::At>(&start.choice());
    for (std::size_t index = 0; site.partitions() != nullptr && index < firsts.size(); ++index) {
        // A position that was asked for stands even if it is gone, so that the gap is reported.
        const std::uint32_t partition = record.partitions[index];
        const bool exact = at != nullptr && at->position.domain() == site.keys.domain(site.definition, partition);
        const Cursor cursor{.seen = exact ? firsts[index] : std::max(firsts[index], horizon.floors.at(partition))};
        writes.push_back({.key = site.keys.cursor(name, partition), .value = cursor.encode()});
    }
    return writes;
}

Write rewriting(const Site& site, std::string_view name, const Roster& roster) {
    return {.key = site.keys.subscription(name), .expected = roster.version, .value = roster.record->encode()};
}

void erase_states(const Site& site, std::uint64_t subscription_id) {
    for (bool more = true; more;) {
        std::vector<Write> writes;
        for (Store::Record& record :
             site.store().scan_prefix(Keys::states(subscription_id), site.deadline(), states_at_once).records) {
            writes.push_back({Write::Action::erase, std::move(record.key)});
        }
        more = !writes.empty() && site.commit(writes, site.deadline());
    }
}

}  // namespace

std::vector<std::uint64_t> resolve_start(const Site& site, const Start& start,
                                         const std::vector<std::uint32_t>& partitions, Instant deadline) {
    const Start::Choice& choice = start.choice();
    const bool from_first = std::holds_alternative<Start::First>(choice);
    const bool by_bounds = from_first || std::holds_alternative<Start::Next>(choice);
    Partitions* log = site.partitions();
    if (log == nullptr) {
        if (!by_bounds) {
            throw UsageError{"this back end is not rewindable: a subscription begins with what is in its queues"};
        }
        return std::vector<std::uint64_t>(partitions.size());
    }
    const auto* at = std::get_if<Start::At>(&choice);
    const std::uint32_t at_partition = at != nullptr ? partition_of(site, at->position, partitions) : 0;
    Timestamp time{};
    if (at != nullptr && partitions.size() > 1) {
        time = time_at(site, at->position, at_partition, deadline);
    } else if (const auto* since = std::get_if<Timestamp>(&choice)) {
        time = *since;
    } else if (const auto* last = std::get_if<Duration>(&choice)) {
        detail::validate_duration("the time to go back by", *last);
        time = site.store().scan_prefix(site.keys.prefix(), deadline, 0).now - *last;
    }
    std::vector<std::uint64_t> firsts;
    for (const std::uint32_t partition : partitions) {
        const std::string queue = site.keys.queue(partition);
        if (by_bounds) {
            const Partitions::Bounds bounds = log->bounds(queue, deadline);
            firsts.push_back(from_first ? bounds.first : bounds.next);
        } else if (at != nullptr && partition == at_partition) {
            detail::validate_range("the position's sequence", at->position.sequence(), 0, INT64_MAX / 2);
            firsts.push_back(at->position.sequence() + (at->inclusive ? 0 : 1));
        } else {
            firsts.push_back(log->seek_time(queue, time, deadline));
        }
    }
    return firsts;
}

SubscriptionRecord create_subscription(const Site& site, std::string_view name, SubscriptionRecord wanted,
                                       const Start& start, Instant deadline) {
    contend(site, deadline, [&] {
        Roster roster = site.roster(name, deadline);
        if (!roster.record) {
            std::vector<Write> writes = placing(site, name, wanted, start, deadline);
            roster.record = wanted;
            writes.push_back(rewriting(site, name, roster));
            return site.commit(writes, deadline);
        }
        if (roster.record->selector != wanted.selector) {
            throw UsageError{fmt::format("the subscription {} exists for {}, not {}", quoted(name),
                                         roster.record->selector.to_string(), wanted.selector.to_string())};
        }
        // Writing it also keeps it from expiring between this and the first heartbeat.
        const bool unchanged = !wanted.expiry && !roster.record->expiry;
        roster.record->expiry = wanted.expiry ? wanted.expiry : roster.record->expiry;
        const Write write = rewriting(site, name, roster);
        const bool stored = unchanged || site.commit({&write, 1}, deadline);
        if (stored) {
            wanted = *roster.record;
        }
        return stored;
    });
    return wanted;
}

bool remove_subscription(const Site& site, std::string_view name, Instant deadline) {
    bool existed = false;
    contend(site, deadline, [&] {
        const Roster roster = site.roster(name, deadline);
        existed = roster.record.has_value();
        return !existed || remove_subscription(site, name, roster, deadline);
    });
    return existed;
}

bool remove_subscription(const Site& site, std::string_view name, const Roster& roster, Instant deadline) {
    std::vector<Write> writes{{Write::Action::erase, site.keys.subscription(name), roster.version}};
    for (const auto& cursor : roster.cursors) {
        writes.push_back({Write::Action::erase, cursor.second.key});
    }
    for (const auto& member : roster.members) {
        writes.push_back({Write::Action::erase, site.keys.member(name, member.first)});
    }
    for (const Roster::Resumption& resumption : roster.resumptions) {
        writes.push_back({Write::Action::erase, resumption.record.key});
    }
    if (!site.commit(writes, deadline)) {
        return false;
    }
    erase_states(site, roster.record->id);
    return true;
}

// The new cursors have no owner, which fences the old ones.
void seek_subscription(const Site& site, std::string_view name, const Start& to, Instant deadline) {
    if (site.partitions() == nullptr) {
        throw UsageError{"this back end is not rewindable"};
    }
    contend(site, deadline, [&] {
        const Roster roster = existing(site, name, deadline);
        std::vector<Write> writes = placing(site, name, *roster.record, to, deadline);
        writes.push_back(rewriting(site, name, roster));
        return site.commit(writes, deadline);
    });
}

void resume_subscription(const Site& site, std::string_view name, std::optional<std::string_view> key,
                         Instant deadline) {
    contend(site, deadline, [&] {
        Roster roster = existing(site, name, deadline);
        if (!key) {
            roster.record->fault.clear();
        }
        std::vector<Write> writes{rewriting(site, name, roster)};
        for (const std::uint32_t partition : roster.record->partitions) {
            writes.push_back({.key = site.keys.resumption(name, partition, key.value_or(""))});
        }
        return site.commit(writes, deadline);
    });
}

void fault_subscription(const Site& site, std::string_view name, std::uint64_t id, const std::string& reason,
                        Instant deadline) {
    contend(site, deadline, [&] {
        Roster roster = site.roster(name, deadline);
        if (!roster.record || roster.record->id != id) {
            return true;
        }
        roster.record->fault = reason;
        const Write write = rewriting(site, name, roster);
        return site.commit({&write, 1}, deadline);
    });
}

}  // namespace millrace::streams
