#include "transports/log/announcer.hpp"

#include <utility>
#include <vector>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;

constexpr auto spacing = 2ms;
constexpr auto burst = 8 * spacing;
constexpr Duration announce_timeout = 2s;

}  // namespace

Announcer::Announcer(Storage& storage, const std::shared_ptr<Scheduler>& scheduler)
    : storage_{&storage},
      scheduler_{scheduler},
      enabled_{storage.traits().announces},
      task_{scheduler, Scheduler::Pool::io},
      paid_until_{scheduler->now()} {}

void Announcer::start(const std::weak_ptr<void>& owner) {
    task_.bind(owner, [this] { return run(); });
}

void Announcer::announce(Announcement announcement) {
    if (!enabled_) {
        return;
    }
    {
        const std::lock_guard lock{mutex_};
        waiting_[announcement.log] |= announcement.change;
        if (std::exchange(scheduled_, true)) {
            return;
        }
    }
    task_.request();
}

void Announcer::flush() {
    const std::lock_guard sending{sending_};
    std::vector<Announcement> changes;
    {
        const std::lock_guard lock{mutex_};
        for (const auto& [log, change] : std::exchange(waiting_, {})) {
            changes.push_back({log, change});
        }
    }
    try {
        if (!changes.empty()) {
            storage_->announce(changes, scheduler_->now() + announce_timeout);
        }
    } catch (const Error&) {
        // Only a hint is lost: readers also poll.
    }
}

Instant Announcer::run() {
    {
        const std::lock_guard lock{mutex_};
        scheduled_ = !waiting_.empty();
        if (!scheduled_) {
            return Instant::max();
        }
    }
    flush();
    const Instant now = scheduler_->now();
    paid_until_ = std::max(paid_until_, now) + spacing;
    return paid_until_ - burst > now ? paid_until_ - burst : Instant::min();
}

}  // namespace millrace::log
