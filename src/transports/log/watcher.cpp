#include "transports/log/watcher.hpp"

#include <algorithm>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_timeout = 10s;

/// Between polls while announcements arrive; they only catch what was not announced.
constexpr Duration safety_poll = 1s;

}  // namespace

Watcher::Watcher(Storage& storage, const std::shared_ptr<Scheduler>& scheduler)
    : storage_{&storage},
      scheduler_{scheduler},
      traits_{storage.traits()},
      polling_{scheduler, Scheduler::Pool::io},
      last_change_{scheduler->now()} {}

void Watcher::start(const std::weak_ptr<void>& owner) {
    polling_.bind(owner, [this] { return poll(); });
}

void Watcher::watch(LogId log, const std::shared_ptr<Doorbell>& bell) {
    {
        const std::lock_guard lock{mutex_};
        auto& bells = watched_[log].bells;
        std::erase_if(bells, [](const auto& each) { return each.expired(); });
        bells.push_back(bell);
        pruned_ = Instant::min();
    }
    if (traits_.shared) {
        std::call_once(listening_, [this] { storage_->listen([this](Announcement heard) { ring(heard); }); });
        polling_.request_at(scheduler_->now() + traits_.fastest_poll);
    }
}

void Watcher::ring(Announcement announcement, const Doorbell* except) {
    std::vector<std::shared_ptr<Doorbell>> bells;
    {
        const std::lock_guard lock{mutex_};
        const auto [first, last] = announcement.log == 0 ? std::pair{watched_.begin(), watched_.end()}
                                                         : watched_.equal_range(announcement.log);
        for (auto watched = first; watched != last; ++watched) {
            for (const auto& weak : watched->second.bells) {
                if (auto bell = weak.lock(); bell && bell.get() != except) {
                    bells.push_back(std::move(bell));
                }
            }
        }
    }
    for (const auto& bell : bells) {
        bell->ring(announcement.change);
    }
}

void Watcher::close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
}

Instant Watcher::poll() {
    const std::vector<LogId> logs = watched_logs();
    if (logs.empty()) {
        return Instant::max();
    }
    const Instant began = scheduler_->now();
    try {
        if (const auto pulses = storage_->poll(logs, began + poll_timeout)) {
            for (const Announcement& change : compare(logs, *pulses)) {
                last_change_ = began;
                ring(change);
            }
        }
    } catch (const Error&) {
        // Each reader now meets the failure itself, so none mistakes it for an empty queue.
        ring({.log = 0, .change = any_change});
        return scheduler_->now() + traits_.slowest_poll;
    }
    // However many logs there are, polling takes a bounded share of the time.
    const Instant now = scheduler_->now();
    if (storage_->hears()) {
        return now + std::clamp<Instant::duration>((now - began) * 200, safety_poll, 10s);
    }
    const auto unhurried =
        std::clamp<Instant::duration>((now - last_change_) / 8, traits_.fastest_poll, traits_.slowest_poll);
    return now + std::max(unhurried, std::min<Instant::duration>((now - began) * 10, 1s));
}

std::vector<LogId> Watcher::watched_logs() {
    const Instant now = scheduler_->now();
    const std::lock_guard lock{mutex_};
    if (pruned_ < now - 1s) {
        pruned_ = now;
        std::erase_if(watched_, [](const auto& watched) {
            return std::ranges::all_of(watched.second.bells, [](const auto& bell) { return bell.expired(); });
        });
        logs_.clear();
        for (const auto& watched : watched_) {
            logs_.push_back(watched.first);
        }
    }
    return closed_ ? std::vector<LogId>{} : logs_;
}

/// A log with no pulse was removed, which its readers must find out too.
std::vector<Announcement> Watcher::compare(const std::vector<LogId>& logs, const std::vector<Pulse>& pulses) {
    std::map<LogId, Pulse> current;
    for (const LogId log : logs) {
        current[log] = {};
    }
    for (const Pulse& pulse : pulses) {
        current[pulse.log] = pulse;
    }
    std::vector<Announcement> changes;
    const std::lock_guard lock{mutex_};
    for (const auto& [log, pulse] : current) {
        const std::optional<Pulse> before = std::exchange(watched_[log].seen, pulse);
        if (before != pulse) {
            changes.push_back({log, before && before->due == pulse.due ? new_messages : any_change});
        }
    }
    return changes;
}

}  // namespace millrace::log
