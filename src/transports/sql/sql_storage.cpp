#include "transports/sql/sql_storage.hpp"

#include <algorithm>
#include <array>

namespace millrace::sql {
namespace {

/// In the order of WhenFull.
constexpr std::array<std::string_view, 3> policy_names{"block", "reject", "drop_oldest"};

}  // namespace

std::string_view name_of(WhenFull policy) { return policy_names.at(static_cast<std::size_t>(policy)); }

log::LogInfo read_info(const Row& row, int first) {
    const auto* policy = std::ranges::find(policy_names, row.bytes(first + 2));
    return {row.integer(first),
            {row.count(first + 1),
             policy == policy_names.end() ? WhenFull::block : static_cast<WhenFull>(policy - policy_names.begin())}};
}

log::StoredFrame read_frame(const Row& row) {
    const log::Mark end{row.count(0), row.count(1)};
    return {{end.sequence - row.count(2), end.offset - row.count(3)}, end, row.time(4), row.bytes(5)};
}

log::JournalEntry read_entry(const Row& row) {
    return {row.count(0), row.count(6), row.time(4), row.count(7), std::string{row.bytes(5)}};
}

log::Pulse read_pulse(const Row& row) {
    return {row.integer(0), row.count(1), row.count(2), row.null(3) ? std::nullopt : std::optional{row.time(3)}};
}

// It reads first, so that opening a queue that exists needs no lock and no right to write.
log::LogInfo SqlStorage::declare(std::string_view name, const QueueOptions* options, Instant deadline) {
    for (bool defined = false;; defined = true) {
        const std::vector<log::LogStatus> found = list(name, deadline);
        if (!found.empty() && (defined || options == nullptr || *options == found.front().info.options)) {
            return found.front().info;
        }
        define(name, options != nullptr ? *options : QueueOptions{}, options != nullptr, deadline);
    }
}

std::vector<log::LogStatus> SqlStorage::list(std::optional<std::string_view> name, Instant deadline) {
    std::vector<log::LogStatus> found;
    const auto add = [&found](const Row& row) {
        found.push_back({std::string{row.bytes(0)},
                         read_info(row, 1),
                         {row.count(4), row.count(5)},
                         {row.count(6), row.count(7)},
                         row.integer(8) != 0});
    };
    if (name) {
        database_->run(Access::read, deadline, "find_log", {*name}, add);
    } else {
        database_->run(Access::read, deadline, "list_logs", {}, add);
    }
    return found;
}

log::Deferred SqlStorage::count_deferred(log::LogId id, Instant deadline) {
    log::Deferred deferred;
    database_->run(Access::read, deadline, "count_deferred", {id},
                   [&deferred](const Row& row) { deferred = {row.count(0), row.count(1)}; });
    return deferred;
}

std::string SqlStorage::snapshot(log::LogId id, Instant deadline) {
    std::optional<std::string> state;
    database_->run(Access::read, deadline, "snapshot", {log::journal_of(id)},
                   [&state](const Row& row) { state = row.bytes(0); });
    if (!state) {
        throw log::UnknownLog{};
    }
    return *state;
}

// The statement gives one row with a null key when nothing matches, so that the time always comes back.
Store::Scan SqlStorage::scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) {
    Scan found;
    database_->run(Access::read, deadline, "scan_records", {Blob{from}, Blob{to}, most}, [&found](const Row& row) {
        found.now = row.time(0);
        if (!row.null(1)) {
            found.records.push_back({std::string{row.bytes(1)}, std::string{row.bytes(2)}, row.count(3), row.time(4)});
        }
    });
    return found;
}

}  // namespace millrace::sql
