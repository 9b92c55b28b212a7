// The calls that other threads make on a Member. What it does about them is in member_steps.cpp.

#include "streams/member.hpp"

#include <fmt/core.h>

#include "streams/membership.hpp"

namespace millrace::streams {
namespace {

/// How much longer a checkpoint may wait when events were only passed over.
constexpr int leisure = 5;

}  // namespace

Member::Member(std::shared_ptr<const Site> site, std::shared_ptr<Membership> membership, Terms terms)
    : site_{std::move(site)},
      membership_{std::move(membership)},
      terms_{std::move(terms)},
      id_{random_id(site_->scheduler())},
      born_{site_->now()},
      task_{site_->links().scheduler, Scheduler::Pool::io},
      cursors_{terms_.cursors},
      inbox_{.suspended = terms_.suspended} {}

void Member::start(std::shared_ptr<Tenant> tenant) {
    tenant_ = std::move(tenant);
    task_.bind(weak_from_this(), [this] { return step(); });
    if (!terms_.leased) {
        tenant_->valid_until(Instant::max());
    }
    site_->runtime->enlist(shared_from_this());
    membership_->add(shared_from_this());
    task_.request();
}

template <class Change>
void Member::ask(Change change) {
    {
        const std::lock_guard lock{mutex_};
        change(inbox_);
    }
    task_.request();
}

void Member::stop() {
    tenant_->valid_until(Instant::min());
    ask([](Inbox& inbox) { inbox.stopping = true; });
}

void Member::abandon() {
    ask([](Inbox& inbox) { inbox.stopping = inbox.abandoned = true; });
}

void Member::hurry() {
    ask([](Inbox& inbox) { inbox.checkpoint_at = Instant::min(); });
}

void Member::fault(std::string reason) {
    ask([&reason](Inbox& inbox) { inbox.fault = std::move(reason); });
}

void Member::offer(View view) {
    ask([&view](Inbox& inbox) { inbox.view = std::move(view); });
}

void Member::resume(std::optional<std::string_view> key) {
    ask([key](Inbox& inbox) { inbox.resumptions.emplace_back(key); });
}

bool Member::suspend(bool suspended) {
    {
        const std::lock_guard lock{mutex_};
        if (std::exchange(inbox_.suspended, suspended) == suspended) {
            return false;
        }
        vacant_ = false;
        status_.expecting = true;
    }
    task_.request();
    return true;
}

void Member::wait_for_view(std::uint64_t after_look, Instant deadline) {
    std::unique_lock lock{mutex_};
    site_->scheduler().wait(lock, changed_, deadline, [&] { return ended_ || last_look_ > after_look; });
}

void Member::note_progress(bool handled) {
    const Instant now = site_->now();
    std::unique_lock lock{mutex_};
    const Instant due = handled ? std::max(now, checkpointed_at_ + terms_.checkpoint_interval)
                                : now + (terms_.checkpoint_interval * (terms_.leased ? leisure : 1));
    if (due < inbox_.checkpoint_at) {
        inbox_.checkpoint_at = due;
        lock.unlock();
        task_.request_at(due);
    }
}

bool Member::checkpoint(Instant deadline) {
    std::uint64_t ticket = 0;
    ask([&ticket](Inbox& inbox) { ticket = ++inbox.checkpoints_asked; });
    std::unique_lock lock{mutex_};
    site_->scheduler().wait(lock, changed_, deadline, [&] { return ended_ || checkpoints_done_ >= ticket; });
    return checkpoints_done_ >= ticket ? checkpoints_failed_ < ticket : clean_;
}

bool Member::wait_until_vacant(Instant deadline) {
    std::unique_lock lock{mutex_};
    return site_->scheduler().wait(lock, changed_, deadline, [this] { return ended_ || vacant_ || !inbox_.suspended; });
}

bool Member::wait_until_ended(Instant deadline) {
    std::unique_lock lock{mutex_};
    return site_->scheduler().wait(lock, changed_, deadline, [this] { return ended_; });
}

bool Member::ended_cleanly() const {
    const std::lock_guard lock{mutex_};
    return clean_;
}

std::optional<MemberRecord> Member::presence(Instant now) const {
    const std::lock_guard lock{mutex_};
    if (terms_.name.empty() || ended_) {
        return std::nullopt;
    }
    return MemberRecord{terms_.lease, fmt::format("{}#{:04x}", site_->runtime->origin(), id_ >> 47U), terms_.fixed,
                        now - born_ >= terms_.maturity, inbox_.stopping || inbox_.suspended};
}

Member::Status Member::status() const {
    const std::lock_guard lock{mutex_};
    return status_;
}

}  // namespace millrace::streams
