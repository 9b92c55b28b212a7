// What a Member does in its turn: it takes and gives up partitions, and saves their progress.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "streams/balancer.hpp"
#include "streams/member.hpp"
#include "streams/membership.hpp"
#include "streams/probation.hpp"
#include "streams/registry.hpp"

namespace millrace::streams {
namespace {

using Write = Store::Write;
using Phase = Tenure::Phase;

/// After progress was thrown away, beginning again at once might only fail again.
constexpr Duration pause_after_discard{500};

/// Its handlers may be waiting for that checkpoint.
constexpr Duration longest_missed_turn{100};

bool all_settled(const std::map<std::uint32_t, Tenure>& tenures) {
    return std::ranges::all_of(tenures, [](const auto& entry) { return entry.second.settled(); });
}

Assignment owners_of(const Roster& roster, const std::vector<std::uint32_t>& partitions) {
    Assignment owners;
    for (const std::uint32_t partition : partitions) {
        const auto cursor = roster.cursors.find(partition);
        owners[partition] = cursor == roster.cursors.end() ? 0 : Cursor::owner_in(cursor->second.value);
    }
    return owners;
}

std::vector<Candidate> candidates_of(const Roster& roster, Timestamp now) {
    std::vector<Candidate> candidates;
    for (const auto& [id, member] : roster.members) {
        if (roster.alive(id, now) && !member.record.leaving) {
            candidates.push_back({id, member.record.fixed, member.record.mature});
        }
    }
    return candidates;
}

}  // namespace

Instant Member::step() {
    const Instant now = site_->now();
    std::unique_lock lock{mutex_};
    if (ended_ || (now < not_before_ && !inbox_.abandoned)) {
        return ended_ ? Instant::max() : not_before_;
    }
    Inbox inbox = inbox_;
    inbox_.view.reset();
    inbox_.resumptions.clear();
    inbox_.fault.clear();
    const bool due = now >= inbox_.checkpoint_at;
    if (due) {
        // A partition whose last checkpoint still waits for its publishes takes its turn in the next.
        inbox_.checkpoint_at = all_settled(tenures_)
                                   ? Instant::max()
                                   : now + std::clamp(terms_.checkpoint_interval, Duration{1}, longest_missed_turn);
        checkpointed_at_ = now;
    } else {
        inbox.checkpoint_at = Instant::max();
    }
    lock.unlock();

    Instant next = Instant::max();
    std::string failure;
    try {
        next = work(inbox);
        backoff_.reset();
    } catch (const std::exception& error) {
        failure = error.what();
        next = not_before_ = site_->now() + backoff_.next();
        site_->links().notices->back_end_failed(failure);
    }
    const bool settled = all_settled(tenures_);

    lock.lock();
    if (!failure.empty() && due) {
        inbox_.checkpoint_at = std::min(inbox_.checkpoint_at, next);
    }
    if (std::exchange(checkpoint_spoilt_, false) && checkpoints_begun_ > checkpoints_done_) {
        checkpoints_failed_ = checkpoints_begun_;
    }
    checkpoints_done_ = failure.empty() && settled ? checkpoints_begun_ : checkpoints_done_;
    last_look_ = inbox.view ? inbox.view->look : last_look_;
    vacant_ = inbox.suspended && inbox_.suspended && tenures_.empty();
    status_ = {{}, expecting_, fault_, removal_.empty() ? failure : removal_};
    for (const auto& [partition, tenure] : tenures_) {
        status_.partitions.push_back(partition);
    }
    next = std::min(next, std::max(inbox_.checkpoint_at, not_before_));
    lock.unlock();
    changed_.notify_all();
    if ((inbox.stopping || !removal_.empty()) && (tenures_.empty() || inbox.abandoned)) {
        end(tenures_.empty() && !lost_work_);
        return Instant::max();
    }
    return next;
}

Instant Member::work(Inbox& inbox) {
    if (!inbox.fault.empty()) {
        fault_ = unreported_fault_ = inbox.fault;
        site_->notify(Notice::Kind::halted,
                      fmt::format("the subscription {} is faulted: {}", detail::quoted(terms_.name), fault_));
    }
    for (std::optional<std::string>& key : inbox.resumptions) {
        if (!key && terms_.subscription_id == 0) {
            fault_.clear();
        }
        resumptions_.push_back(std::move(key));
    }
    if (terms_.subscription_id != 0 && !unreported_fault_.empty()) {
        fault_subscription(*site_, terms_.name, terms_.subscription_id, unreported_fault_, site_->deadline());
        faulted_in_look_ = membership_->looks();
        unreported_fault_.clear();
    }
    const bool willing = !inbox.stopping && !inbox.suspended;
    if (inbox.view) {
        follow(*inbox.view, willing);
    }
    const bool wanted = willing && fault_.empty() && removal_.empty();
    if (!wanted) {
        for (auto& [partition, tenure] : tenures_) {
            tenure.hand_over();
        }
    }
    // Asked-for checkpoints begin only once the earlier ones are saved, so that each takes in all before it.
    const bool asked = inbox.checkpoints_asked > checkpoints_begun_ && all_settled(tenures_);
    const Instant next = step_tenures(inbox, asked || site_->now() >= inbox.checkpoint_at);
    checkpoints_begun_ = asked ? inbox.checkpoints_asked : checkpoints_begun_;
    if (wanted && !terms_.leased && site_->now() >= not_before_) {
        open_locally();
    }
    return inbox.checkpoints_asked > checkpoints_begun_ && next == Instant::max() ? Instant::min() : next;
}

void Member::follow(const View& view, bool willing) {
    static const Roster none;
    const auto found = view.directory->rosters.find(terms_.name);
    const Roster& roster = found != view.directory->rosters.end() ? found->second : none;
    if (terms_.subscription_id != 0 && (!roster.record || roster.record->id != terms_.subscription_id)) {
        removal_ = "the subscription was removed";
        for (auto& [partition, tenure] : tenures_) {
            tenure.discard();
        }
        return;
    }
    if (roster.record && view.look > faulted_in_look_) {
        fault_ = roster.record->fault;
    }
    if (terms_.leased) {
        const Assignment owners = owners_of(roster, terms_.partitions);
        const Assignment target = balance(owners, candidates_of(roster, view.directory->now), terms_.subscription_id);
        for (auto& [partition, tenure] : tenures_) {
            if (view.look > tenure.began() && owners.at(partition) != id_ && tenure.saved().owner == id_ &&
                tenure.phase() == Phase::reading) {
                tenure.discard();
            } else if (view.look > tenure.began() && target.at(partition) != id_) {
                tenure.hand_over();
            }
        }
        renew(view, willing);
        expecting_ = !roster.alive(id_, view.directory->now) || roster.members.at(id_).record.leaving;
        for (const auto& [partition, member] : target) {
            if (member == id_ && willing && fault_.empty() && !tenures_.contains(partition)) {
                take_over(view, roster, partition);
            } else if (owners.at(partition) == id_ && terms_.subscription_id != 0 && !tenures_.contains(partition)) {
                disown(roster.cursors.at(partition));
            }
            expecting_ |= member == id_ && !tenures_.contains(partition);
        }
        leased_until_ = willing && !tenures_.empty() ? view.renewed + terms_.lease : Instant::max();
        if (expecting_ && willing && fault_.empty()) {
            membership_->look_again_soon();
        }
    }
    take_resumptions(roster);
}

void Member::renew(const View& view, bool willing) {
    if (site_->now() > leased_until_ && view.renewed + terms_.lease > leased_until_) {
        site_->notify(Notice::Kind::lease_lost,
                      "this process was silent for longer than its lease, so others may have taken its partitions");
    }
    tenant_->valid_until(willing ? view.renewed + terms_.lease : Instant::min());
}

/// A tenure that ended with no checkpoint leaves this member's name on the cursor, where others would wait for ever.
void Member::disown(const Store::Record& stored) const {
    Cursor cursor = Cursor::decode(stored.value);
    cursor.owner = 0;
    const Write write{.key = stored.key, .expected = stored.version, .value = cursor.encode()};
    std::ignore = site_->commit({&write, 1}, site_->deadline());
}

// The owner's record must be as it was seen, so a heartbeat that comes first wins.
void Member::take_over(const View& view, const Roster& roster, std::uint32_t partition) {
    const auto stored = roster.cursors.find(partition);
    Cursor cursor = stored != roster.cursors.end() ? Cursor::decode(stored->second.value) : Cursor{};
    if (cursor.owner != id_ && roster.alive(cursor.owner, view.directory->now)) {
        return;
    }
    std::vector<Write> writes;
    const bool died = cursor.owner != 0 && cursor.owner != id_;
    if (died) {
        const auto former = roster.members.find(cursor.owner);
        writes.push_back({Write::Action::check, site_->keys.member(terms_.name, cursor.owner),
                          former != roster.members.end() ? former->second.version : Store::absent});
    }
    cursor.owner = id_;
    Probation::inherit(cursor, died);
    const Store::Record record{site_->keys.cursor(terms_.name, partition), cursor.encode(),
                               random_id(site_->scheduler())};
    writes.push_back({.key = record.key,
                      .expected = stored != roster.cursors.end() ? stored->second.version : Store::absent,
                      .value = record.value});
    if (!site_->store().commit(writes, record.version, site_->deadline())) {
        return;
    }
    const std::uint64_t look = membership_->looks();
    tenures_.try_emplace(partition, *site_, tenant_->open(partition, cursor), cursor, &record, look);
}

void Member::take_resumptions(const Roster& roster) {
    for (const Roster::Resumption& resumption : roster.resumptions) {
        const auto tenure = tenures_.find(resumption.partition);
        const Write erase{Write::Action::erase, resumption.record.key, resumption.record.version};
        if (tenure != tenures_.end() && tenure->second.phase() == Phase::reading &&
            site_->commit({&erase, 1}, site_->deadline())) {
            tenure->second.shard().resume(resumption.key.empty() ? std::nullopt
                                                                 : std::optional<std::string_view>{resumption.key});
        }
    }
}

void Member::open_locally() {
    tenant_->valid_until(Instant::max());
    for (const std::uint32_t partition : terms_.partitions) {
        if (!tenures_.contains(partition)) {
            tenures_.try_emplace(partition, *site_, tenant_->open(partition, cursors_[partition]), cursors_[partition],
                                 nullptr, 0);
        }
    }
    if (std::ranges::all_of(tenures_, [](const auto& entry) { return entry.second.phase() == Phase::reading; })) {
        for (const std::optional<std::string>& key : std::exchange(resumptions_, {})) {
            for (const auto& [partition, tenure] : tenures_) {
                tenure.shard().resume(key);
            }
        }
    }
    if (std::exchange(expecting_, false)) {
        membership_->look_again_soon();
    }
}

Instant Member::step_tenures(const Inbox& inbox, bool checkpoint) {
    Instant next = Instant::max();
    for (auto entry = tenures_.begin(); entry != tenures_.end();) {
        Tenure& tenure = entry->second;
        next = std::min(next, tenure.step(checkpoint && tenure.settled(), inbox.abandoned));
        checkpoint_spoilt_ |= tenure.lost_work();
        if (tenure.phase() != Phase::over) {
            ++entry;
            continue;
        }
        lost_work_ |= inbox.stopping && tenure.lost_work();
        if (tenure.lost_work() && !inbox.stopping && !terms_.leased) {
            next = not_before_ = site_->now() + pause_after_discard;
        }
        cursors_[entry->first] = tenure.saved();
        entry = tenures_.erase(entry);
        expecting_ = true;
        if (terms_.leased) {
            membership_->look_again_soon();
        }
    }
    return next;
}

void Member::end(bool clean) {
    for (auto& [partition, tenure] : tenures_) {
        tenure.discard();
    }
    tenures_.clear();
    // While the record stays, others wait for the lease. That is wanted where a partition could not be handed over.
    membership_->remove(*this, std::ranges::none_of(cursors_, [this](const auto& entry) {
        return terms_.subscription_id == 0 && entry.second.owner == id_;
    }));
    {
        const std::lock_guard lock{mutex_};
        ended_ = true;
        clean_ = clean;
        status_.partitions.clear();
    }
    site_->runtime->discharge(*this);
    changed_.notify_all();
}

}  // namespace millrace::streams
