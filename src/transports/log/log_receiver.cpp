#include "transports/log/log_receiver.hpp"

#include <algorithm>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;

constexpr Duration checkpoint_interval = 1s;
constexpr Duration wait_for_room = 50ms;
constexpr int renewals_per_lease = 4;

}  // namespace

LogReceiver::LogReceiver(std::shared_ptr<Engine> engine, std::string queue, ReceiverOptions options)
    : engine_{std::move(engine)},
      queue_{std::move(queue)},
      options_{std::move(options)},
      worker_{random_id(*engine_->services.scheduler)} {}

Turn LogReceiver::turn(const Settlement& settlement, const Credit& credit, Instant deadline) {
    Turn turn;
    try {
        if (!session_ && credit.messages > 0) {
            open(deadline);
        }
        if (session_) {
            take_turn(*session_, settlement, credit, turn, deadline);
        }
    } catch (const UnknownLog&) {
        const std::vector<std::uint64_t> receipts = session_->collector.receipts();
        turn.lost.insert(turn.lost.end(), receipts.begin(), receipts.end());
        turn.call_by = Instant::min();
        engine_->catalog.forget(queue_);
        session_.reset();
    } catch (const Error&) {
        if (session_) {
            session_->stale = session_->repeating = true;
            session_->relay_at = session_->renew_at = Instant::min();
        }
        throw;
    }
    return turn;
}

void LogReceiver::close(const Settlement& settlement, Instant deadline) {
    if (!session_) {
        return;
    }
    Session& session = *session_;
    bool left = false;
    try {
        if (session.renew_at != Instant::max() || !settlement.done.empty()) {
            write(session, {.settlement = settlement, .leave = true}, deadline);
        }
        left = true;
        if (session.checkpoint_at != Instant::max()) {
            session.checkpoint_at = Instant::min();
            checkpoint_if_due(session, deadline);
        }
    } catch (const UnknownLog&) {
        // There is nothing left to settle.
    } catch (const Error&) {
        // With nothing to settle or give back, a claim whose answer was lost can run out with its lease.
        if (!session.collector.receipts().empty() && !left) {
            throw;
        }
    }
    session_.reset();
}

void LogReceiver::open(Instant deadline) {
    const LogId log = engine_->catalog.resolve(queue_, deadline);
    session_.emplace(Session{engine_->replica(log), Collector{*engine_, queue_, log, worker_},
                             std::make_shared<Doorbell>(options_.wake)});
    engine_->watcher.watch(log, session_->bell);
}

void LogReceiver::take_turn(Session& session, const Settlement& settlement, const Credit& credit, Turn& turn,
                            Instant deadline) {
    const std::uint64_t version = session.replica.version();
    const bool hungry = credit.messages > 0;
    // A bell that is left rung stays silent.
    const Change changes = hungry ? session.bell->take() | (credit.look ? any_change : 0) : 0;
    session.stale |= (changes & new_messages) != 0;
    if ((changes & new_schedule) != 0) {
        session.relay_at = Instant::min();
    }
    if (hungry && now() >= session.relay_at) {
        relay(session, deadline);
    }

    Replica& replica = session.replica;
    const Operation claim{.worker = worker_,
                          .lease = options_.lease,
                          .settlement = settlement,
                          .wanted = credit.messages,
                          .idle = credit.idle,
                          .isolate = credit.isolate};
    const auto has_work = [&] {
        return hungry && (now() >= reap_at(session) || replica.ledger().would_grant(claim, replica.head()));
    };
    const bool must_write = !settlement.done.empty() || !settlement.returned.empty() || session.collector.owes() ||
                            now() >= session.renew_at;
    if (must_write || has_work()) {
        write(session, claim, deadline);
    } else if (hungry && session.stale) {
        session.renew_at = std::min(session.renew_at, now() + (options_.lease / renewals_per_lease));
        const bool written = replica.write_if_first(claim, deadline);
        session.stale = false;
        if (!written && has_work()) {
            write(session, claim, deadline);
        }
    }
    checkpoint_if_due(session, deadline);
    if (replica.version() != version || must_write) {
        session.collector.collect(replica, settlement, credit, turn, deadline);
    }

    const Ledger& ledger = replica.ledger();
    if (std::ranges::find(ledger.workers(), worker_, &Ledger::Worker::id) == ledger.workers().end()) {
        session.renew_at = Instant::max();
    }
    session.repeating = false;
    turn.suspects = ledger.has_suspects();
    turn.drained = hungry && ledger.cursor() >= replica.head() &&
                   std::ranges::none_of(ledger.spans(), [](const auto& span) { return span.owner == 0; }) &&
                   std::ranges::none_of(ledger.workers(), [](const auto& worker) { return worker.warned.has_value(); });
    turn.call_by = session.collector.owes()
                       ? Instant::min()
                       : std::min({session.renew_at, session.checkpoint_at,
                                   hungry ? std::min(session.relay_at, reap_at(session)) : Instant::max()});
}

void LogReceiver::relay(Session& session, Instant deadline) {
    const Relayed relayed = engine_->storage->relay(session.replica.log(), deadline);
    session.relay_at = Instant::max();
    if (relayed.next) {
        session.relay_at = now() + (relayed.full ? wait_for_room : std::min<Duration>(*relayed.next, 1min));
    }
    if (relayed.full) {  // The stored floor may be behind, even through another worker's death.
        session.replica.sync(deadline);
        if (session.replica.ledger().floor(session.replica.time()) > session.saved_floor) {
            session.checkpoint_at = Instant::min();
        }
    }
    if (relayed.moved) {
        engine_->changed({session.replica.log(), new_messages}, session.bell.get());
    }
    session.stale = true;  // Another worker's relay may have moved them.
}

void LogReceiver::write(Session& session, Operation operation, Instant deadline) {
    operation.worker = worker_;
    operation.lease = options_.lease;
    session.collector.add_own(operation);
    const Instant began = now();
    const std::vector<std::uint64_t> stale = session.replica.write(operation, deadline);
    if (!session.repeating) {
        session.collector.refused(stale);
    }
    session.collector.paid();
    session.stale = false;
    session.renew_at = began + (options_.lease / renewals_per_lease);
    // Each worker stores the ledger in its turn, so together they do it about once an interval.
    const auto workers = static_cast<int>(std::max<std::size_t>(1, session.replica.ledger().workers().size()));
    session.checkpoint_at = std::min(session.checkpoint_at, began + (checkpoint_interval * workers));
    engine_->janitor.note_activity();
    if (!operation.settlement.returned.empty() || operation.leave) {
        engine_->changed({session.replica.log(), new_messages}, session.bell.get());
    }
}

void LogReceiver::checkpoint_if_due(Session& session, Instant deadline) {
    const std::uint64_t floor = session.replica.ledger().floor(session.replica.time());
    const std::uint64_t passed = (floor - std::min(floor, session.saved_floor)) * session.collector.typical_bytes();
    if (now() >= session.checkpoint_at || passed >= engine_->storage->traits().trim_bytes) {
        session.replica.checkpoint(deadline);
        session.saved_floor = floor;
        session.checkpoint_at = Instant::max();
        engine_->janitor.note_activity();
    }
}

/// When the first of the other workers' leases may have run out.
Instant LogReceiver::reap_at(const Session& session) const {
    Instant first = Instant::max();
    for (const Ledger::Worker& worker : session.replica.ledger().workers()) {
        if (worker.id != worker_) {
            first = std::min(first, session.replica.when(worker.deadline()));
        }
    }
    return first;
}

}  // namespace millrace::log
