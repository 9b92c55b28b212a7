#include "streams/objects.hpp"

#include <algorithm>

namespace millrace::streams {
namespace {

constexpr std::size_t checkpoint_bytes = std::size_t{1} << 20U;

/// What a record costs besides its value.
constexpr std::size_t record_bytes = 512;

}  // namespace

void Objects::evict(Instant idle_since, std::size_t most, const std::function<bool(std::string_view)>& running,
                    Evicted& into) {
    // Going an eighth below the budget makes this rare.
    std::size_t excess = slots_.size() > most ? slots_.size() - (most - (most / 8)) : 0;
    Instant oldest_kept = idle_since;
    if (excess > 0) {
        std::vector<Instant> times;
        times.reserve(slots_.size());
        for (const auto& entry : slots_) {
            times.push_back(entry.second.used);
        }
        const auto cut = times.begin() + static_cast<std::ptrdiff_t>(excess - 1);
        std::nth_element(times.begin(), cut, times.end());
        oldest_kept = std::max(oldest_kept, *cut);
        excess -= static_cast<std::size_t>(
            std::count_if(times.begin(), cut, [&](Instant time) { return time < oldest_kept; }));
    }
    for (auto entry = slots_.begin(); entry != slots_.end();) {
        Slot& slot = entry->second;
        const bool tied = slot.used == oldest_kept && excess > 0;
        if ((slot.used < oldest_kept || tied) && !running(entry->first)) {
            excess -= tied ? 1 : 0;
            into.push_back(std::move(slot.handler));
            entry = slots_.erase(entry);
        } else {
            ++entry;
        }
    }
}

void Objects::remember(std::string_view key, std::string state) {
    auto found = changed_.find(key);
    if (found == changed_.end()) {
        found = changed_.emplace(key, std::string{}).first;
        changed_bytes_ += record_bytes;
    }
    changed_bytes_ += state.size() - found->second.size();
    found->second = std::move(state);
}

std::optional<std::string> Objects::recall(std::string_view key) const {
    for (const KeyMap<std::string>* states : {&changed_, &saving_}) {
        if (const auto found = states->find(key); found != states->end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

std::size_t Objects::pressure() const noexcept { return changed_bytes_ / checkpoint_bytes; }

std::vector<Store::Write> Objects::unsaved(const std::string& prefix) {
    std::vector<Store::Write> writes;
    for (auto& [key, state] : changed_) {
        writes.push_back({.key = prefix + key, .value = state});
        saving_.insert_or_assign(key, std::move(state));
    }
    changed_.clear();
    changed_bytes_ = 0;
    return writes;
}

}  // namespace millrace::streams
