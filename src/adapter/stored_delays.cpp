#include "adapter/stored_delays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <millrace/errors.hpp>

namespace millrace::detail {
namespace {

using Write = Store::Write;

constexpr std::size_t frames_at_once = 16;
constexpr std::size_t due_digits = 16;

/// A claim is the record moved this far into the future.
constexpr Duration claim_time = std::chrono::seconds{30};

std::string prefix_of(std::string_view queue) { return fmt::format("deferred/{}{}", queue, '\0'); }

std::string key_of(std::string_view prefix, Timestamp due, std::string_view identity) {
    return fmt::format("{}{:0{}x}{}", prefix, due.time_since_epoch().count(), due_digits, identity);
}

Timestamp due_of(std::string_view rest_of_key) {
    Duration::rep count = 0;
    std::from_chars(rest_of_key.data(), rest_of_key.data() + std::min(due_digits, rest_of_key.size()), count, 16);
    return Timestamp{Duration{count}};
}

bool refile(const Services& services, const Write& erase, const std::string& to, const std::string& value,
            Instant deadline) {
    const std::array writes{erase, Write{.key = to, .value = value}};
    return services.store->commit(writes, random_id(*services.scheduler), deadline);
}

}  // namespace

void defer(const Services& services, const SendBatch& batch, std::size_t index, Instant deadline) {
    const SendBatch::Part& part = batch.parts[index];
    const std::string prefix = prefix_of(part.queue);
    const Timestamp now = services.store->scan_prefix(prefix, deadline, 0).now;
    // The store's clock is rounded down.
    const Duration wait = part.due.delay > Duration::zero() ? part.due.delay + Duration{1} : Duration::zero();
    const Timestamp due = std::max(now + wait, part.due.at.value_or(Timestamp{}));
    const Write write{.key = key_of(prefix, due, fmt::format("{:016x}{:08x}", batch.id, index)),
                      .value = std::string{part.frame->packed()}};
    std::ignore = services.store->commit({&write, 1}, random_id(*services.scheduler), deadline);
}

std::optional<Duration> relay_deferred(const Services& services, std::string_view queue,
                                       const std::function<void(std::string_view)>& send, Instant deadline) {
    const std::string prefix = prefix_of(queue);
    const Store::Scan first = services.store->scan_prefix(prefix, deadline, 1);
    if (first.records.empty()) {
        return std::nullopt;
    }
    if (const Timestamp due = due_of(first.records.front().key.substr(prefix.size())); due > first.now) {
        return due - first.now;
    }
    const std::string after_due = key_of(prefix, first.now + Duration{1}, "");
    for (const Store::Record& record : services.store->scan(prefix, after_due, frames_at_once, deadline).records) {
        const std::string claim = key_of(prefix, first.now + claim_time, record.key.substr(prefix.size() + due_digits));
        if (!refile(services, {Write::Action::erase, record.key, record.version}, claim, record.value, deadline)) {
            continue;
        }
        try {
            send(record.value);
        } catch (const Error&) {
            refile(services, {Write::Action::erase, claim}, record.key, record.value, deadline);
            throw;
        }
        const Write done{Write::Action::erase, claim};
        std::ignore = services.store->commit({&done, 1}, random_id(*services.scheduler), deadline);
    }
    return Duration::zero();
}

}  // namespace millrace::detail
