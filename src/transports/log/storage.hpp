#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <millrace/adapter/frame.hpp>
#include <millrace/adapter/transport.hpp>
#include <millrace/errors.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace millrace::log {

/// Never reused. A named log's id is even; the next number is its journal's.
using LogId = std::int64_t;

[[nodiscard]] constexpr LogId journal_of(LogId log) noexcept { return log + 1; }

/// The log was removed.
class UnknownLog : public Unavailable {
public:
    UnknownLog() : Unavailable{"the queue was deleted"} {}
};

/// The sequence numbers [first, end).
struct Range {
    std::uint64_t first = 0;
    std::uint64_t end = 0;

    [[nodiscard]] std::uint64_t size() const noexcept { return end - first; }
    [[nodiscard]] bool overlaps(Range other) const noexcept { return first < other.end && other.first < end; }
    friend bool operator==(const Range&, const Range&) = default;
};

/// A boundary between frames: how many messages and bytes were ever appended before it.
struct Mark {
    std::uint64_t sequence = 0;
    std::uint64_t offset = 0;
};

struct LogInfo {
    LogId id = 0;
    QueueOptions options;
};

struct LogStatus {
    std::string name;
    LogInfo info;
    Mark floor;
    Mark head;
    bool has_deferred = false;
};

/// Numbers of messages.
struct Deferred {
    std::uint64_t due = 0;
    std::uint64_t later = 0;
};

struct Append {
    struct Part {
        LogId log;
        const SendBatch::Part* part;

        [[nodiscard]] bool deferred() const noexcept { return part->spill || part->due.deferred(); }

        /// The first whole millisecond at which a deferred part may be seen.
        [[nodiscard]] Timestamp due(std::chrono::system_clock::time_point now) const {
            const Duration delay = part->due.delay;
            return std::max(part->due.at.value_or(Timestamp{}), delay > Duration::zero()
                                                                    ? std::chrono::ceil<Duration>(now) + delay
                                                                    : std::chrono::floor<Duration>(now));
        }
    };

    std::vector<Part> parts;
    std::uint64_t id = 0;
    bool resend = false;

    /// What each log must have room for, which leaves out the deferred parts.
    [[nodiscard]] std::map<LogId, std::uint64_t> bytes_by_log() const {
        std::map<LogId, std::uint64_t> bytes;
        for (const Part& each : parts) {
            bytes[each.log] += each.deferred() ? 0 : each.part->frame->bytes();
        }
        return bytes;
    }
};

/// A frame as read. `packed` is valid only during the visit; a storage that keeps frames whole sets `frame` instead.
struct StoredFrame {
    Mark begin;
    Mark end;
    Timestamp at{};
    std::string_view packed{};
    FramePtr frame{};

    [[nodiscard]] Range range() const noexcept { return {begin.sequence, end.sequence}; }
};

using FrameVisitor = std::function<void(const StoredFrame&)>;

struct JournalEntry {
    std::uint64_t version = 0;  ///< dense, from 1
    std::uint64_t token = 0;    ///< random: tells this entry from another of its version after a failover
    Timestamp at{};
    std::uint64_t head = 0;  ///< of the queue's log, when the entry was written
    std::string data;
};

struct JournalCall {
    std::uint64_t since = 0;  ///< the first version to return
    std::string_view data{};  ///< the entry to write; empty to read only
    std::uint64_t token = 0;
    bool durable = false;
    /// Write only if `since` is the latest version and the queue's head is above this.
    std::optional<std::uint64_t> if_head_above{};

    [[nodiscard]] bool writes(std::uint64_t version, std::uint64_t head) const noexcept {
        return !data.empty() && (!if_head_above || (since == version && head > *if_head_above));
    }
};

struct JournalReply {
    std::uint64_t version = 0;  ///< the latest
    std::uint64_t head = 0;
    Timestamp now{};
    std::vector<JournalEntry> entries;  ///< from `since`; may stop early, and may start late if some were trimmed
};

/// Frees a log's frames below `floor`, but for those that overlap `pinned`. A floor never moves back.
struct Trim {
    /// Also frees the journal before this entry, and stores the state that replaces it. Nothing at all is done
    /// unless the entry is in the journal, and no later snapshot is stored.
    struct Snapshot {
        std::uint64_t version;
        std::uint64_t token;
        std::string state;
    };

    Mark floor;
    std::vector<Range> pinned{};
    std::optional<Snapshot> snapshot{};

    [[nodiscard]] bool pins(Range frame) const noexcept {
        return std::ranges::any_of(pinned, [frame](Range range) { return range.overlaps(frame); });
    }
};

struct Relayed {
    bool moved = false;
    bool full = false;             ///< a due frame is waiting for room
    std::optional<Duration> next;  ///< until the earliest frame that is left is due
};

/// What a poll compares to notice another process's work.
struct Pulse {
    LogId log = 0;
    std::uint64_t head = 0;
    std::uint64_t version = 0;
    std::optional<Timestamp> due{};

    friend bool operator==(const Pulse&, const Pulse&) = default;
};

/// What changed in a log. A set of bits.
using Change = std::uint8_t;
inline constexpr Change new_messages = 1;
inline constexpr Change new_schedule = 2;
inline constexpr Change any_change = new_messages | new_schedule;

struct Announcement {
    LogId log;  ///< zero for every log
    Change change;
};

enum class Upkeep : std::uint8_t { settled, waiting, more };

/// Append-only logs of frames: all that the engine needs of a database. Each call is atomic, blocks until its
/// deadline at the latest, and may come from any thread. A call on a removed log throws UnknownLog.
class Storage {
public:
    struct Traits {
        Capabilities capabilities;
        bool shared = true;      ///< other processes use it too
        bool announces = false;  ///< it has a way to wake them
        Duration fastest_poll{};
        Duration slowest_poll{};
        std::uint64_t trim_bytes = 0;  ///< how much to let pass between trims
    };

    virtual ~Storage() = default;

    [[nodiscard]] virtual Traits traits() const = 0;

    /// As Transport::declare.
    virtual LogInfo declare(std::string_view name, const QueueOptions* options, Instant deadline) = 0;
    virtual void remove(LogId log, Instant deadline) = 0;

    /// One log, or all, in byte order of name.
    [[nodiscard]] virtual std::vector<LogStatus> list(std::optional<std::string_view> name, Instant deadline) = 0;

    [[nodiscard]] virtual Deferred count_deferred(LogId log, Instant deadline) = 0;

    /// Stores every part, or none if a log that is not empty would pass its max_bytes: then it returns that log.
    /// If it can throw OutcomeUnknown and go on working, an append with the id of one that was stored does nothing.
    [[nodiscard]] virtual std::optional<LogInfo> append(const Append& append, Instant deadline) = 0;

    /// Visits in order the frames that overlap `range`, until they add up to `max_bytes`. With zero bytes it visits
    /// the first, and may leave out its content.
    virtual void read(LogId log, Range range, std::size_t max_bytes, const FrameVisitor& visit, Instant deadline) = 0;

    [[nodiscard]] virtual JournalReply journal(LogId log, const JournalCall& call, Instant deadline) = 0;

    /// The state in the latest Trim::Snapshot; empty if there is none.
    [[nodiscard]] virtual std::string snapshot(LogId log, Instant deadline) = 0;
    virtual void trim(LogId log, const Trim& trim, Instant deadline) = 0;

    /// Moves some of the deferred frames that are due into the log, by due time and then in order of arrival.
    [[nodiscard]] virtual Relayed relay(LogId log, Instant deadline) = 0;

    /// Gives back a little disk, and says whether to call again.
    virtual Upkeep tidy(bool /*closing*/, Instant /*deadline*/) { return Upkeep::settled; }

    // The rest serves a shared storage.

    /// Nothing, if it is certain that nothing has changed since the last poll.
    [[nodiscard]] virtual std::optional<std::vector<Pulse>> poll(std::span<const LogId> /*logs*/,
                                                                 Instant /*deadline*/) {
        return std::nullopt;
    }

    virtual void announce(std::span<const Announcement> /*changes*/, Instant /*deadline*/) {}

    /// Passes on other processes' announcements, from any thread, until close(). Called once.
    virtual void listen(std::function<void(Announcement)> /*heard*/) {}  // NOLINT(*-unnecessary-value-param)

    /// Whether announcements are known to arrive.
    [[nodiscard]] virtual bool hears() const { return false; }

    virtual void check_caller() const {}
    virtual void close() {}
};

/// The rule of Storage::append, for a storage that applies it in C++.
[[nodiscard]] constexpr bool has_room(std::uint64_t used, std::uint64_t more, std::uint64_t max_bytes) noexcept {
    return used == 0 || used + more <= max_bytes;
}

}  // namespace millrace::log
