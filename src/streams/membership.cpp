#include "streams/membership.hpp"

#include <algorithm>

namespace millrace::streams {
namespace {

using namespace std::chrono_literals;
using Write = Store::Write;

constexpr int heartbeats_per_lease = 4;
constexpr Duration slowest_look = 1s;
constexpr Duration eager_look = 50ms;

/// However many subscriptions there are, looking takes at most one part of the time in this many.
constexpr int time_parts = 5;

}  // namespace

std::shared_ptr<Membership> Membership::start(std::shared_ptr<const Site> site) {
    auto membership = std::make_shared<Membership>(std::move(site));
    membership->task_.bind(membership, [self = membership.get()] { return self->tick(); });
    return membership;
}

Membership::Membership(std::shared_ptr<const Site> site)
    : site_{std::move(site)}, task_{site_->links().scheduler, Scheduler::Pool::io} {}

void Membership::observe(Observer observer) {
    const std::lock_guard lock{mutex_};
    observer_ = std::move(observer);
}

void Membership::add(const std::shared_ptr<Member>& member) {
    {
        const std::lock_guard lock{mutex_};
        entries_[member.get()] = {member};
        if (suspended_ && member->terms().name != Keys::agents) {
            member->suspend(true);
        }
    }
    look_now();
}

void Membership::remove(const Member& member, bool erase) {
    const std::lock_guard writing{writing_};
    {
        const std::lock_guard lock{mutex_};
        entries_.erase(&member);
    }
    if (erase && !member.terms().name.empty()) {
        const Write write{Write::Action::erase, site_->keys.member(member.terms().name, member.id())};
        try {
            std::ignore = site_->commit({&write, 1}, site_->now() + 1s);
        } catch (const Error&) {
            // Its lease will run out.
        }
    }
    look_now();
}

std::vector<std::shared_ptr<Member>> Membership::members() const {
    const std::lock_guard lock{mutex_};
    std::vector<std::shared_ptr<Member>> members;
    for (const auto& [key, entry] : entries_) {
        if (auto member = entry.member.lock()) {
            members.push_back(std::move(member));
        }
    }
    return members;
}

void Membership::suspend(bool suspended) {
    {
        const std::lock_guard lock{mutex_};
        suspended_ = suspended;
    }
    for (const auto& member : members()) {
        if (member->terms().name != Keys::agents) {
            member->suspend(suspended);
        }
    }
    look_now();
}

std::uint64_t Membership::look_now() {
    const std::uint64_t before = looks_;
    task_.request();
    return before;
}

void Membership::look_again_soon() { task_.request_at(site_->now() + eager_look); }

std::string Membership::failure() const {
    const std::lock_guard lock{mutex_};
    return failure_;
}

Instant Membership::tick() {
    const Instant began = site_->now();
    if (began < not_before_) {
        return not_before_;
    }
    std::string failure;
    Duration pause{};
    try {
        std::vector<std::pair<std::shared_ptr<Member>, Instant>> renewed;
        pause = heartbeat(renewed);
        if (renewed.empty()) {
            return Instant::max();
        }
        const Observer observer = [this] {
            const std::lock_guard lock{mutex_};
            return observer_;
        }();
        const auto finish = observer ? observer() : nullptr;
        const Instant read = site_->now();
        const std::uint64_t look = ++looks_;
        const auto directory = std::make_shared<const Directory>(site_->directory(site_->deadline()));
        not_before_ = site_->now() + std::min<Instant::duration>((site_->now() - read) * (time_parts - 1), pause);
        for (const auto& [member, time] : renewed) {
            member->offer({directory, look, time});
        }
        if (finish) {
            finish(*directory);
        }
        erase_the_dead(*directory);
        backoff_.reset();
    } catch (const std::exception& error) {
        failure = error.what();
        pause = backoff_.next();
        not_before_ = site_->now() + pause;
        site_->links().notices->back_end_failed(failure);
    }
    const std::lock_guard lock{mutex_};
    if (!std::exchange(failure_, failure).empty() && failure.empty()) {
        site_->links().notices->back_end_worked();
    }
    return std::max(not_before_, began + pause);
}

/// Lists each stored member with the time of its last heartbeat, and returns how long until the next look.
Duration Membership::heartbeat(std::vector<std::pair<std::shared_ptr<Member>, Instant>>& renewed) {
    const std::lock_guard writing{writing_};
    const Instant now = site_->now();
    Duration pause = slowest_look;
    std::vector<Write> writes;
    std::vector<std::pair<std::size_t, Entry*>> due;  // Entries stay while `writing_` is held.
    for (const auto& member : members()) {
        const std::optional<MemberRecord> record = member->presence(now);
        if (!record) {
            continue;
        }
        const Duration period = record->lease / heartbeats_per_lease;
        pause = std::min(pause, period / 2);
        const std::lock_guard lock{mutex_};
        Entry& entry = entries_.at(member.get());
        if (std::string value = record->encode(); value != entry.written || now >= entry.renewed + period) {
            writes.push_back(
                {.key = site_->keys.member(member->terms().name, member->id()), .value = std::move(value)});
            due.emplace_back(renewed.size(), &entry);
        }
        renewed.emplace_back(member, entry.renewed);
    }
    if (!writes.empty() && site_->commit(writes, site_->now() + std::clamp<Duration>(4 * pause, 2s, 10s))) {
        const std::lock_guard lock{mutex_};
        for (std::size_t index = 0; index < due.size(); ++index) {
            due[index].second->written = std::move(writes[index].value);
            due[index].second->renewed = renewed[due[index].first].second = now;
        }
    }
    return pause;
}

/// A dead member's record is what says when a subscription was last run, so it goes only once another is alive.
void Membership::erase_the_dead(const Directory& directory) const {
    for (const auto& [name, roster] : directory.rosters) {
        const bool attended = !roster.record || roster.living(directory.now) > 0;
        for (const auto& [id, member] : roster.members) {
            if (attended && directory.now > member.written + (2 * member.record.lease)) {
                const Write write{Write::Action::erase, site_->keys.member(name, id), member.version};
                std::ignore = site_->commit({&write, 1}, site_->deadline());
            }
        }
    }
}

}  // namespace millrace::streams
