#include "transports/postgres/segment_storage.hpp"

#include <algorithm>

namespace millrace::postgres {
namespace {

using namespace std::chrono_literals;
using log::LogId;
using sql::Access;
using sql::Blob;
using sql::Row;

using Numbers = std::vector<std::int64_t>;
using Blobs = std::vector<std::string_view>;

sql::Value array(const Numbers& numbers) { return std::span<const std::int64_t>{numbers}; }
sql::Value array(const Blobs& blobs) { return std::span<const std::string_view>{blobs}; }

std::int64_t bigint(std::uint64_t value) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX));
}

}  // namespace

SegmentStorage::SegmentStorage(const std::shared_ptr<Pool>& pool, Address address, Services services,
                               SegmentOptions options)
    : SqlStorage{pool},
      pool_{pool},
      address_{std::move(address)},
      services_{std::move(services)},
      options_{options},
      self_{random_id(*services_.scheduler)} {}

log::Storage::Traits SegmentStorage::traits() const {
    return {.capabilities = {.durable = options_.durable, .packs_frames = true, .settle_interval = 10ms},
            .announces = true,
            .fastest_poll = 2ms,
            .slowest_poll = 250ms,
            .trim_bytes = std::uint64_t{256} << 20U};
}

// The id is random, since after a failover a counter could give a lost queue's id to another.
void SegmentStorage::define(std::string_view name, const QueueOptions& options, bool replace, Instant deadline) {
    const std::uint64_t id = (random_id(*services_.scheduler) >> 2U | 1U) << 1U;
    pool_->run(Access::write, deadline, "define",
               {id, name, options.max_bytes, sql::name_of(options.when_full), replace});
}

void SegmentStorage::remove(LogId id, Instant deadline) { pool_->run(Access::write, deadline, "remove", {id}); }

std::optional<log::LogInfo> SegmentStorage::append(const log::Append& append, Instant deadline) {
    const log::Append::Part& first = append.parts.front();
    bool stored = false;
    if (append.parts.size() == 1 && !append.resend && !first.deferred()) {
        pool_->lend(Access::write, deadline, [&](Connection& connection) {
            stored = lone_frames_.append(connection, first.log, append.id, *first.part->frame);
        });
    }
    return stored ? std::nullopt : append_all(append, deadline);
}

std::optional<log::LogInfo> SegmentStorage::append_all(const log::Append& append, Instant deadline) {
    std::vector<log::Append::Part> parts = append.parts;
    // Parts lie in one array, so their addresses keep each log's in order.
    std::ranges::sort(parts, {}, [](const log::Append::Part& part) { return std::pair{part.log, part.part}; });
    Numbers logs;
    Numbers counts;
    Numbers sizes;
    Numbers delays;
    Numbers not_before;
    Blobs data;
    for (const log::Append::Part& part : parts) {
        const Frame& frame = *part.part->frame;
        logs.push_back(part.log);
        counts.push_back(frame.count());
        sizes.push_back(bigint(frame.bytes()));
        delays.push_back(part.deferred() ? part.part->due.delay.count() : -1);
        not_before.push_back(std::max(part.part->due.at.value_or(Timestamp{}), Timestamp{}).time_since_epoch().count());
        data.push_back(frame.packed());
    }
    std::optional<log::LogInfo> full;
    pool_->run(Access::write, deadline, "append_all",
               {append.id, append.resend, array(logs), array(counts), array(sizes), array(delays), array(not_before),
                array(data)},
               [&full](const Row& row) {
                   if (!row.null(0)) {
                       full = sql::read_info(row);
                   }
               });
    return full;
}

void SegmentStorage::read(LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
                          Instant deadline) {
    pool_->run(Access::read, deadline, "read", {id, range.first, bigint(range.end), bigint(max_bytes)},
               [&visit](const Row& row) { visit(sql::read_frame(row)); });
}

log::JournalReply SegmentStorage::journal(LogId id, const log::JournalCall& call, Instant deadline) {
    std::optional<log::JournalReply> reply;
    pool_->run(call.data.empty() ? Access::read : Access::write, deadline, "journal",
               {id, call.since, Blob{call.data}, call.token, call.durable, call.if_head_above}, [&](const Row& row) {
                   log::JournalEntry entry = sql::read_entry(row);
                   if (!reply) {
                       reply = {entry.version, entry.head, entry.at, {}};
                       return;
                   }
                   if (entry.token == call.token) {
                       entry.data = call.data;  // It need not be sent back.
                   }
                   reply->entries.push_back(std::move(entry));
               });
    return std::move(reply).value();
}

void SegmentStorage::trim(LogId id, const log::Trim& trim, Instant deadline) {
    Numbers firsts;
    Numbers ends;
    for (const log::Range& pin : trim.pinned) {
        firsts.push_back(bigint(pin.first));
        ends.push_back(bigint(pin.end));
    }
    const log::Trim::Snapshot none{};
    const log::Trim::Snapshot& snapshot = trim.snapshot ? *trim.snapshot : none;
    pool_->run(Access::write, deadline, "trim",
               {id, trim.floor.sequence, trim.floor.offset, array(firsts), array(ends),
                trim.snapshot ? sql::Value{snapshot.version} : sql::Value{}, snapshot.token, Blob{snapshot.state}});
}

log::Relayed SegmentStorage::relay(LogId id, Instant deadline) {
    log::Relayed relayed;
    pool_->run(Access::write, deadline, "relay", {id}, [&relayed](const Row& row) {
        relayed = {row.integer(0) != 0, row.integer(1) != 0,
                   row.null(2) ? std::nullopt : std::optional{Duration{row.integer(2)}}};
    });
    return relayed;
}

log::Upkeep SegmentStorage::tidy(bool /*closing*/, Instant deadline) {
    auto state = log::Upkeep::settled;
    pool_->run(Access::write, deadline, "tidy", {options_.rest.count()},
               [&state](const Row& row) { state = static_cast<log::Upkeep>(row.integer(0)); });
    return state;
}

std::optional<std::vector<log::Pulse>> SegmentStorage::poll(std::span<const LogId> logs, Instant deadline) {
    std::string mark;
    pool_->run(Access::read, deadline, "change_mark", {}, [&mark](const Row& row) { mark = row.bytes(0); });
    if (mark == polled_mark_) {
        return std::nullopt;
    }
    std::vector<log::Pulse> pulses;
    pool_->run(Access::read, deadline, "pulses", {logs},
               [&pulses](const Row& row) { pulses.push_back(sql::read_pulse(row)); });
    polled_mark_ = std::move(mark);
    return pulses;
}

void SegmentStorage::announce(std::span<const log::Announcement> changes, Instant deadline) {
    for (const std::string& payload : encode_announcements(self_, changes)) {
        pool_->run(Access::hint, deadline, "announce", {std::string_view{payload}});
    }
}

void SegmentStorage::listen(std::function<void(log::Announcement)> heard) {
    const std::lock_guard lock{mutex_};
    if (options_.pooled) {
        services_.notify({Notice::Kind::polling,
                          "consumers poll, since a pooler is in the way of LISTEN; "
                          "if it pools by session, add listen=on to the URL"});
    } else if (options_.listens && !closed_) {
        listener_ = std::make_unique<Listener>(address_, self_, std::move(heard));
    }
}

bool SegmentStorage::hears() const {
    const std::lock_guard lock{mutex_};
    return listener_ && listener_->listening();
}

void SegmentStorage::close() {
    std::unique_ptr<Listener> listener;
    {
        const std::lock_guard lock{mutex_};
        closed_ = true;
        listener.swap(listener_);
    }
    listener.reset();
    pool_->close();
}

bool SegmentStorage::commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) {
    Numbers actions;
    Numbers expected;
    Blobs keys;
    Blobs values;
    for (const Write& write : writes) {
        actions.push_back(static_cast<std::int64_t>(write.action));
        expected.push_back(write.expected ? bigint(*write.expected) : -1);
        keys.emplace_back(write.key);
        values.emplace_back(write.value);
    }
    bool committed = false;
    pool_->run(Access::write, deadline, "commit_records",
               {version, array(actions), array(keys), array(expected), array(values)},
               [&committed](const Row& row) { committed = row.integer(0) != 0; });
    return committed;
}

}  // namespace millrace::postgres
