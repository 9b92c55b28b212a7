#include "streams/retention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "streams/cursor.hpp"
#include "streams/registry.hpp"

namespace millrace::streams {
namespace {

using namespace std::chrono_literals;
using Write = Store::Write;

/// An event may outlive its retention by this part of it, so that each trim is worth its search.
constexpr int age_slack_parts = 16;

/// Returns the shortest expiry that is left.
Duration expire_subscriptions(const Site& site, Directory& directory) {
    Duration shortest = max_duration;
    std::erase_if(directory.rosters, [&](const auto& entry) {
        const auto& [name, roster] = entry;
        if (!roster.record || !roster.record->expiry) {
            return false;
        }
        shortest = std::min(shortest, *roster.record->expiry);
        const bool expired = roster.living(directory.now) == 0 &&
                             directory.now - roster.last_written > *roster.record->expiry &&
                             remove_subscription(site, name, roster, site.deadline());
        if (expired) {
            site.notify(Notice::Kind::expired, fmt::format("the subscription {} has expired", detail::quoted(name)));
        }
        return expired;
    });
    return shortest;
}

std::uint64_t oldest_needed(const Directory& directory, std::uint32_t partition) {
    std::uint64_t oldest = UINT64_MAX;
    for (const auto& [name, roster] : directory.rosters) {
        if (const auto cursor = roster.cursors.find(partition); roster.record && cursor != roster.cursors.end()) {
            oldest = std::min(oldest, Cursor::decode(cursor->second.value).low_water());
        }
    }
    return oldest;
}

std::uint64_t wanted_floor(const Site& site, const Definition& definition, const Directory& directory,
                           std::uint32_t partition, const Partitions::Bounds& bounds) {
    const std::uint64_t limit =
        std::min(bounds.next, definition.keep_unread ? oldest_needed(directory, partition) : UINT64_MAX);
    if (limit <= bounds.first || definition.retention == Duration::zero()) {
        return limit;
    }
    Partitions& log = *site.partitions();
    const std::string queue = site.keys.queue(partition);
    std::uint64_t floor = bounds.first;
    const Timestamp too_old = directory.now - definition.retention;
    const Duration slack = std::min<Duration>(definition.retention / age_slack_parts, 1min);
    if (log.time_of(queue, bounds.first, site.deadline()).value_or(Timestamp{}) < too_old - slack) {
        floor = log.seek_time(queue, too_old, site.deadline());
    }
    // A batch is at most a quarter of the limit, so there is then room for one.
    if (const std::uint64_t kept = definition.max_bytes - (definition.max_bytes / 4); bounds.bytes > kept) {
        floor = std::max(floor, log.seek_bytes(queue, kept, site.deadline()));
    }
    return std::min(floor, limit);
}

}  // namespace

Duration enforce_retention(const Site& site) {
    const std::optional<Store::Record> stored = site.store().get(site.keys.definition(), site.deadline());
    const Definition definition = stored ? Definition::decode(stored->value) : site.definition;
    Directory directory = site.directory(site.deadline());
    const Duration shortest = std::min(definition.retention, expire_subscriptions(site, directory));
    const Duration pause = std::clamp<Duration>(shortest / age_slack_parts, 1s, 30s);
    if (site.partitions() == nullptr) {
        return pause;
    }
    Horizon horizon = directory.horizon;
    std::vector<std::uint32_t> to_trim;
    for (std::uint32_t partition = 0; partition < definition.partitions; ++partition) {
        const Partitions::Bounds bounds = site.partitions()->bounds(site.keys.queue(partition), site.deadline());
        std::uint64_t& floor = horizon.floors.at(partition);
        floor = std::max(std::min(floor, bounds.next), wanted_floor(site, definition, directory, partition, bounds));
        if (floor > bounds.first) {
            to_trim.push_back(partition);
        }
    }
    const Write write{.key = site.keys.horizon(), .expected = horizon.version, .value = horizon.encode()};
    if (horizon.floors != directory.horizon.floors && !site.commit({&write, 1}, site.deadline())) {
        return 100ms;
    }
    for (const std::uint32_t partition : to_trim) {
        site.partitions()->trim(site.keys.queue(partition), horizon.floors[partition], site.deadline());
    }
    return pause;
}

}  // namespace millrace::streams
