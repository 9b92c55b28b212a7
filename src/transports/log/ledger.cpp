#include "transports/log/ledger.hpp"

#include <algorithm>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;
using Standing = Delivery::Standing;

// Most deaths are innocent, so one changes little. After two, messages run alone, and only then is a death the
// message's own. Two of those convict it.
constexpr std::uint32_t deaths_to_isolate = 2;
constexpr std::uint32_t deaths_to_park = 4;

/// Keeps down how many messages a second death sends the slow way.
constexpr std::uint32_t portion_after_death = 256;

/// What a worker could not get to may be slow, so it goes out again in this many parts.
constexpr std::uint64_t parts_after_return = 8;

constexpr Duration long_out = 5s;

/// The end of a lease, counted from a warning. When the database itself stalled, every worker is overdue at once,
/// and each gets this long to renew before another may take its messages.
Duration grace_of(Duration lease) { return std::min<Duration>(lease / 4, 1s); }

bool waits_alone(const Ledger::Span& span) { return span.owner == 0 && span.standing() == Standing::isolated; }

void give_back(Ledger::Span& span) {
    span.owner = 0;
    span.portion = static_cast<std::uint32_t>(std::max<std::uint64_t>(1, span.range.size() / parts_after_return));
}

Timestamp read_time(detail::Reader& in) { return Timestamp{Duration{in.signed_number()}}; }

}  // namespace

Standing Ledger::Span::standing() const noexcept {
    if (deaths >= deaths_to_park) {
        return Standing::unfit;
    }
    if (deaths >= deaths_to_isolate) {
        return Standing::isolated;
    }
    return deaths > 0 ? Standing::redelivered : Standing::fresh;
}

Timestamp Ledger::Worker::deadline() const noexcept {
    return warned ? *warned + grace_of(lease) : renewed + lease - grace_of(lease);
}

std::vector<std::uint64_t> Ledger::apply(const Operation& operation, const JournalEntry& entry) {
    renew(operation, entry.at);
    const bool may_drop = operation.drop_receipt == 0 ||
                          std::ranges::find(spans_, operation.drop_receipt, &Span::receipt) != spans_.end();
    if (may_drop && operation.drop_below > 0) {
        drop(operation, entry.head);
    }
    std::vector<std::uint64_t> stale;
    for (const ReceiptRange& range : operation.settlement.done) {
        if (!settle(range, true)) {
            stale.push_back(range.receipt);
        }
    }
    for (const ReceiptRange& range : operation.settlement.returned) {
        settle(range, false);
    }
    reap(entry.at);
    if (operation.leave) {
        for (Span& span : spans_) {
            if (span.owner == operation.worker) {
                give_back(span);
            }
        }
    } else {
        grant(operation, entry);
    }
    std::erase_if(workers_, [this](const Worker& worker) { return !holds(worker.id); });
    if (!has_suspects() || !holds(volunteer_)) {
        volunteer_ = 0;
    }
    return stale;
}

bool Ledger::would_grant(const Operation& operation, std::uint64_t head) const {
    Ledger trial = *this;
    trial.grant(operation, {.head = head, .data = {}});
    return trial != *this;
}

bool Ledger::has_suspects() const noexcept { return std::ranges::any_of(spans_, waits_alone); }

std::uint64_t Ledger::floor(Timestamp now) const noexcept {
    const auto recent = std::ranges::find_if(
        spans_, [&](const Span& span) { return span.range.end > dropped_below_ && now - span.since < long_out; });
    return recent == spans_.end() ? cursor_ : std::max(recent->range.first, dropped_below_);
}

void Ledger::renew(const Operation& operation, Timestamp now) {
    std::erase_if(workers_, [&](const Worker& worker) { return worker.id == operation.worker; });
    workers_.push_back({.id = operation.worker, .lease = operation.lease, .renewed = now});
}

void Ledger::drop(const Operation& operation, std::uint64_t head) {
    const std::uint64_t below = std::min(operation.drop_below, head);
    const bool by_policy = operation.drop_receipt == 0;
    std::uint64_t count = below - std::min(cursor_, below);
    if (by_policy) {
        split_at(below);
        std::erase_if(spans_, [&](const Span& span) {
            const bool gone = span.owner == 0 && span.range.end <= below;
            count += gone ? span.range.size() : 0;
            return gone;
        });
        dropped_ += count;
        dropped_below_ = std::max(dropped_below_, below);
    }
    cursor_ = std::max(cursor_, below);
}

// The receipt alone decides. So a worker that was reaped can still finish what nobody else has taken.
bool Ledger::settle(const ReceiptRange& settled, bool done) {
    const Range range{settled.first, settled.first + settled.count};
    const auto named = [&](const Span& span) { return span.receipt == settled.receipt && span.range.overlaps(range); };
    if (std::ranges::none_of(spans_, named)) {
        return false;
    }
    split_at(range.first);
    split_at(range.end);
    if (done) {
        std::erase_if(spans_, named);
        return true;
    }
    for (Span& span : spans_) {
        if (named(span)) {
            give_back(span);
        }
    }
    return true;
}

void Ledger::reap(Timestamp now) {
    for (Worker& worker : workers_) {
        if (now < worker.warned.value_or(worker.renewed)) {  // The database's clock was set back.
            worker = {.id = worker.id, .lease = worker.lease, .renewed = now};
        }
        if (now < worker.deadline()) {
            continue;
        }
        if (!worker.warned) {
            worker.warned = now;
            continue;
        }
        for (Span& span : spans_) {
            if (span.owner == worker.id) {
                span.owner = 0;
                span.portion = portion_after_death;
                ++span.deaths;
            }
        }
    }
}

// What came back goes out before anything new, and only to a worker that can start it at once.
void Ledger::grant(const Operation& operation, const JournalEntry& entry) {
    if (operation.wanted == 0 || grant_suspect(operation, entry)) {
        return;
    }
    std::uint64_t wanted = operation.wanted;
    std::uint64_t taken = 0;
    for (std::size_t index = 0; index < spans_.size(); ++index) {
        const Span span = spans_[index];
        if (span.owner != 0 || waits_alone(span)) {
            continue;
        }
        const std::uint64_t share = operation.idle == 0 ? 0 : std::max(span.portion, operation.idle);
        const std::uint64_t count = std::min({span.range.size(), wanted, share - std::min(share, taken)});
        if (count > 0) {
            lease(index, count, operation.worker, entry.token);
        }
        if (count < span.range.size()) {
            return;
        }
        wanted -= count;
        taken += count;
    }
    if (const std::uint64_t count = std::min(wanted, entry.head - std::min(entry.head, cursor_)); count > 0) {
        spans_.push_back({.range = {cursor_, cursor_ + count},
                          .owner = operation.worker,
                          .receipt = entry.token,
                          .since = entry.at});
        cursor_ += count;
    }
}

/// Returns whether the worker is to get nothing else.
bool Ledger::grant_suspect(const Operation& operation, const JournalEntry& entry) {
    if (std::ranges::any_of(spans_, [&](const Span& span) {
            return span.owner == operation.worker && span.standing() == Standing::isolated;
        })) {
        return true;
    }
    const auto suspect = std::ranges::find_if(spans_, waits_alone);
    if (suspect == spans_.end() || !operation.isolate) {
        volunteer_ = volunteer_ == operation.worker ? 0 : volunteer_;
        return false;
    }
    if (!holds(operation.worker)) {
        lease(static_cast<std::size_t>(suspect - spans_.begin()), 1, operation.worker, entry.token);
        return true;
    }
    volunteer_ = volunteer_ == 0 ? operation.worker : volunteer_;
    return volunteer_ == operation.worker;
}

void Ledger::lease(std::size_t index, std::uint64_t count, std::uint64_t worker, std::uint64_t receipt) {
    split_at(spans_[index].range.first + count);
    spans_[index].owner = worker;
    spans_[index].receipt = receipt;
}

void Ledger::split_at(std::uint64_t sequence) {
    const auto span = std::ranges::upper_bound(spans_, sequence, {}, [](const Span& each) { return each.range.end; });
    if (span != spans_.end() && span->range.first < sequence) {
        Span lower = *span;
        lower.range.end = span->range.first = sequence;
        spans_.insert(span, lower);
    }
}

bool Ledger::holds(std::uint64_t worker) const noexcept {
    return worker != 0 && std::ranges::find(spans_, worker, &Span::owner) != spans_.end();
}

void Ledger::encode(detail::Writer& out) const {
    out.number(cursor_).number(dropped_below_).number(dropped_).fixed(volunteer_).number(spans_.size());
    for (const Span& span : spans_) {
        out.number(span.range.first).number(span.range.end).fixed(span.owner).fixed(span.receipt);
        out.signed_number(span.since.time_since_epoch().count()).number(span.deaths).number(span.portion);
    }
    out.number(workers_.size());
    for (const Worker& worker : workers_) {
        out.fixed(worker.id).signed_number(worker.lease.count());
        out.signed_number(worker.renewed.time_since_epoch().count()).number(worker.warned ? 1 : 0);
        if (worker.warned) {
            out.signed_number(worker.warned->time_since_epoch().count());
        }
    }
}

Ledger Ledger::decode(detail::Reader& in) {
    Ledger ledger;
    ledger.cursor_ = in.number();
    ledger.dropped_below_ = in.number();
    ledger.dropped_ = in.number();
    ledger.volunteer_ = in.fixed();
    ledger.spans_.resize(in.count());
    for (Span& span : ledger.spans_) {
        span = {.range = {in.number(), in.number()},
                .owner = in.fixed(),
                .receipt = in.fixed(),
                .since = read_time(in),
                .deaths = static_cast<std::uint32_t>(in.number()),
                .portion = static_cast<std::uint32_t>(in.number())};
    }
    ledger.workers_.resize(in.count());
    for (Worker& worker : ledger.workers_) {
        worker = {.id = in.fixed(), .lease = Duration{in.signed_number()}, .renewed = read_time(in)};
        if (in.number() != 0) {
            worker.warned = read_time(in);
        }
    }
    return ledger;
}

}  // namespace millrace::log
