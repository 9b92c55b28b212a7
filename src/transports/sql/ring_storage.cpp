#include "transports/sql/ring_storage.hpp"

#include <algorithm>
#include <map>

#include "core/buffers.hpp"
#include "transports/sql/slot_ring.hpp"

namespace millrace::sql {
namespace {

using namespace std::chrono_literals;
using log::LogId;

constexpr std::size_t step_bytes = std::size_t{4} << 20U;
constexpr int step_rows = 1000;

std::optional<Timestamp> first_due(Session& session, LogId id) {
    std::optional<Timestamp> due;
    session.run("next_deferred", {id, false}, [&due](const Row& row) { due = row.time(1); });
    return due;
}

}  // namespace

void RingStorage::define(std::string_view name, const QueueOptions& options, bool replace, Instant deadline) {
    database().transact(Access::write, deadline, [&](Session& session) {
        if (session.run("create_log", {name, options.max_bytes, name_of(options.when_full)}) == 1) {
            session.run("create_journal", {name});
        } else if (replace) {
            session.run("set_options", {name, options.max_bytes, name_of(options.when_full)});
        }
    });
}

// Its slots are deleted in steps, by tidy().
void RingStorage::remove(LogId id, Instant deadline) {
    database().transact(Access::write, deadline, [id](Session& session) {
        for (const std::string_view statement : {"remove_log", "remove_snapshot", "remove_kept", "remove_deferred"}) {
            session.run(statement, {id});
        }
    });
}

std::optional<log::LogInfo> RingStorage::append(const log::Append& append, Instant deadline) {
    for (const log::Append::Part& part : append.parts) {
        std::ignore = part.part->frame->packed();  // Not while holding the lock.
    }
    std::optional<log::LogInfo> full;
    database().transact(Access::write, deadline, [&](Session& session) {
        std::map<LogId, SlotRing> rings;
        for (const auto& [id, bytes] : append.bytes_by_log()) {
            const SlotRing& ring = rings.try_emplace(id, session, id).first->second;
            if (bytes > 0 && !ring.has_room(bytes)) {
                full = ring.info();
                return;
            }
        }
        const auto now = scheduler_->exact_wall_time();
        for (const log::Append::Part& part : append.parts) {
            const Frame& frame = *part.part->frame;
            if (part.deferred()) {
                session.run("defer", {part.log, part.due(now), frame.count(), frame.bytes(), Blob{frame.packed()}});
            } else {
                rings.at(part.log).push({frame.count(), frame.bytes(), frame.packed(), append.id},
                                        std::chrono::floor<Duration>(now));
            }
        }
        for (auto& entry : rings) {
            entry.second.save_head();
        }
    });
    return full;
}

// The frames are decoded after the connection is given back.
void RingStorage::read(LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
                       Instant deadline) {
    std::vector<std::pair<log::StoredFrame, std::string>> frames;
    database().transact(Access::read, deadline, [&](Session& session) {
        std::size_t bytes = 0;
        SlotRing{session, id}.visit(range, max_bytes > 0, [&](const Row& row) {
            const log::StoredFrame frame = read_frame(row);
            frames.emplace_back(frame, detail::take_buffer(frame.packed.size())).second.assign(frame.packed);
            bytes += frame.end.offset - frame.begin.offset;
            return bytes < max_bytes;
        });
    });
    for (auto& [frame, content] : frames) {
        frame.packed = content;
        visit(frame);
        detail::recycle_buffer(std::move(content));
    }
}

log::JournalReply RingStorage::journal(LogId id, const log::JournalCall& call, Instant deadline) {
    log::JournalReply reply;
    const auto run = [&](Access access) {
        database().transact(access, deadline, [&](Session& session) {
            SlotRing journal{session, log::journal_of(id)};
            reply = {journal.head().sequence, SlotRing{session, id}.head().sequence, scheduler_->wall_time(), {}};
            if (access != Access::read && call.writes(reply.version, reply.head)) {
                journal.push({1, call.data.size(), call.data, call.token, reply.head}, reply.now);
                journal.save_head();
                ++reply.version;
            }
            journal.visit({std::max<std::uint64_t>(call.since, 1) - 1, reply.version}, true, [&reply](const Row& row) {
                reply.entries.push_back(read_entry(row));
                return reply.entries.size() < step_rows;
            });
        });
    };
    if (call.data.empty() || call.if_head_above) {
        run(Access::read);  // Looking for work must not take the write lock when there is none.
        if (!call.writes(reply.version, reply.head)) {
            return reply;
        }
    }
    run(call.durable ? Access::write : Access::hint);
    return reply;
}

void RingStorage::trim(LogId id, const log::Trim& trim, Instant deadline) {
    database().transact(Access::hint, deadline, [&](Session& session) {
        if (trim.snapshot) {
            SlotRing journal{session, log::journal_of(id)};
            std::optional<log::Mark> before;
            journal.visit({trim.snapshot->version - 1, trim.snapshot->version}, false, [&](const Row& row) {
                if (read_entry(row).token == trim.snapshot->token) {
                    before = read_frame(row).begin;
                }
                return false;
            });
            if (!before) {
                return;
            }
            journal.trim({*before});
            session.run("save_snapshot", {log::journal_of(id), Blob{trim.snapshot->state}});
        }
        SlotRing{session, id}.trim(trim);
    });
}

log::Relayed RingStorage::relay(LogId id, Instant deadline) {
    log::Relayed relayed;
    std::optional<Timestamp> due;
    database().transact(Access::read, deadline, [&](Session& session) { due = first_due(session, id); });
    if (due && *due <= scheduler_->wall_time()) {
        database().transact(Access::hint, deadline, [&](Session& session) {
            SlotRing ring{session, id};
            const Timestamp now = scheduler_->wall_time();
            const std::uint64_t start = ring.head().offset;
            for (int rows = 0; rows < step_rows && ring.head().offset - start < step_bytes; ++rows) {
                std::optional<std::int64_t> moved;
                session.run("next_deferred", {id, true}, [&](const Row& row) {
                    relayed.full = row.time(1) <= now && !ring.has_room(row.count(3));
                    if (row.time(1) <= now && !relayed.full) {
                        ring.push({row.count(2), row.count(3), row.bytes(4)}, now);
                        moved = row.integer(0);
                    }
                });
                if (!moved) {
                    break;
                }
                session.run("drop_deferred", {*moved});
                relayed.moved = true;
            }
            ring.save_head();
            due = first_due(session, id);
        });
    }
    if (due) {
        relayed.next = *due - scheduler_->wall_time();
    }
    return relayed;
}

log::Upkeep RingStorage::tidy(bool closing, Instant deadline) {
    return delete_old_slots(deadline) ? log::Upkeep::more : shrink_rings(closing, deadline);
}

log::Upkeep RingStorage::shrink_rings(bool closing, Instant deadline) {
    bool any = false;
    database().transact(Access::read, deadline, [&any](Session& session) { any = !SlotRing::roomy(session).empty(); });
    if (!any) {
        return log::Upkeep::settled;
    }
    bool shrunk = false;
    database().transact(Access::hint, deadline, [&](Session& session) {
        const Timestamp quiet_since = scheduler_->wall_time() - (closing ? 0s : 2s);
        for (const LogId id : SlotRing::roomy(session)) {
            shrunk |= SlotRing{session, id}.shrink(quiet_since);
        }
    });
    return shrunk ? log::Upkeep::more : log::Upkeep::waiting;
}

/// Deletes some slots of a generation that every reader has passed. Returns whether there was one.
bool RingStorage::delete_old_slots(Instant deadline) {
    bool found = false;
    database().run(Access::read, deadline, "passed_generation", {}, [&found](const Row&) { found = true; });
    if (!found) {
        return false;
    }
    database().transact(Access::hint, deadline, [](Session& session) {
        std::optional<log::Range> slots;
        session.run("passed_generation", {}, [&slots](const Row& row) { slots = {row.count(0), row.count(1)}; });
        if (!slots) {
            return;
        }
        std::size_t bytes = 0;
        std::optional<std::uint64_t> last;
        session.run("slot_sizes", {slots->first, slots->end, 4 * step_rows}, [&](const Row& row) {
            if (bytes < 4 * step_bytes) {
                last = row.count(0);
                bytes += row.count(1);
            }
        });
        if (last) {
            session.run("drop_slots", {slots->first, *last});
        } else {
            session.run("drop_generation", {slots->first});
        }
    });
    return true;
}

bool RingStorage::commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) {
    bool expected = true;
    database().transact(Access::write, deadline, [&](Session& session) {
        expected = std::ranges::all_of(writes, [&session](const Write& write) {
            std::uint64_t found = absent;
            if (write.expected) {
                session.run("record_version", {Blob{write.key}}, [&found](const Row& row) { found = row.count(0); });
            }
            return write.expected.value_or(absent) == found;
        });
        for (const Write& write : expected ? writes : std::span<const Write>{}) {
            if (write.action == Write::Action::put) {
                session.run("put_record", {Blob{write.key}, Blob{write.value}, version, scheduler_->wall_time()});
            } else if (write.action == Write::Action::erase) {
                session.run("erase_record", {Blob{write.key}});
            }
        }
    });
    return expected;
}

}  // namespace millrace::sql
