#include "stream_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "table.hpp"
#include "text.hpp"

namespace millrace::tool {

std::string_view kind_of(const Problem& problem) noexcept {
    switch (problem.kind) {
        case Problem::Kind::disconnected:
            return "disconnected";
        case Problem::Kind::halted:
            return "halted";
        case Problem::Kind::faulted:
            return "faulted";
        case Problem::Kind::abandoned:
            return "abandoned";
        case Problem::Kind::stalled:
            return "stalled";
    }
    return "unknown";
}

std::string subscription_table(std::span<const SubscriptionInfo> subscriptions) {
    std::vector<Row> rows{{"SUBSCRIPTION", "STREAMS", "MEMBERS", "LAG", "OLDEST", "UNATTENDED", "EXPIRY"}};
    std::string trouble;
    for (const SubscriptionInfo& each : subscriptions) {
        std::uint64_t lag = 0;
        std::optional<Duration> oldest;
        for (const SubscriptionInfo::Partition& partition : each.partitions) {
            lag += partition.lag;
            oldest = std::max(oldest, partition.oldest_age);
        }
        const std::string name = printable(each.name);
        rows.push_back({name, printable(each.selector.to_string()), std::to_string(each.members), std::to_string(lag),
                        format_age(oldest), each.members == 0 ? format_duration(each.unattended) : "-",
                        format_age(each.expiry)});
        if (!each.fault.empty()) {
            trouble += fmt::format("{} is faulted: {}\n", name, printable(each.fault));
        }
        for (const Halted& halted : each.halted) {
            trouble += fmt::format("{}: {} is halted at {} ({})\n", name, printable(halted.key),
                                   halted.position.to_string(), printable(halted.reason));
        }
    }
    return format_table(rows, 2) + (trouble.empty() ? "" : "\n") + trouble;
}

std::string provider_table(std::span<const ProviderStats> providers) {
    std::vector<Row> rows{{"PROVIDER", "KIND", "PARTITIONS", "EVENTS", "SIZE", "OLDEST", "RETENTION"}};
    for (const ProviderStats& provider : providers) {
        ProviderStats::Partition all;
        for (const ProviderStats::Partition& partition : provider.partitions) {
            all = {all.events + partition.events, all.bytes + partition.bytes,
                   std::max(all.oldest_age, partition.oldest_age)};
        }
        rows.push_back({printable(provider.name), provider.ordered_queue ? "ordered queue" : "streams",
                        std::to_string(provider.partitions.size()), std::to_string(all.events), format_size(all.bytes),
                        format_age(all.oldest_age),
                        provider.ordered_queue ? "-" : format_duration(provider.retention)});
    }
    return rows.size() > 1 ? format_table(rows, 2) : "";
}

std::string partition_table(std::span<const ProviderStats> providers) {
    std::vector<Row> rows{{"PROVIDER", "SUBSCRIPTION", "PARTITION", "LAG", "OLDEST", "OWNER"}};
    for (const ProviderStats& provider : providers) {
        for (const SubscriptionInfo& subscription : provider.subscriptions) {
            for (const SubscriptionInfo::Partition& partition : subscription.partitions) {
                rows.push_back({printable(provider.name), printable(subscription.name),
                                std::to_string(partition.number), std::to_string(partition.lag),
                                format_age(partition.oldest_age),
                                partition.owner.empty() ? "-" : printable(partition.owner)});
            }
        }
    }
    return rows.size() > 1 ? format_table(rows, 2) : "";
}

std::string problem_lines(std::span<const Problem> problems) {
    std::string lines;
    for (const Problem& problem : problems) {
        const std::string where =
            problem.provider.empty() ? "" : fmt::format(" {} {}", problem.provider, problem.subscription);
        lines += printable(fmt::format("[{}]{}: {}", kind_of(problem), where, problem.text)) + '\n';
    }
    return lines;
}

}  // namespace millrace::tool
