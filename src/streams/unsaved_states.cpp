#include "streams/unsaved_states.hpp"

namespace millrace::streams {
namespace {

constexpr std::size_t checkpoint_bytes = std::size_t{1} << 20U;

/// What a record costs besides its value.
constexpr std::size_t record_bytes = 512;

}  // namespace

void UnsavedStates::remember(std::string_view key, std::string state) {
    auto found = changed_.find(key);
    if (found == changed_.end()) {
        found = changed_.emplace(key, std::string{}).first;
        changed_bytes_ += record_bytes;
    }
    changed_bytes_ += state.size() - found->second.size();
    found->second = std::move(state);
}

std::optional<std::string> UnsavedStates::recall(std::string_view key) const {
    for (const KeyMap<std::string>* states : {&changed_, &saving_}) {
        if (const auto found = states->find(key); found != states->end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

std::size_t UnsavedStates::pressure() const noexcept { return changed_bytes_ / checkpoint_bytes; }

std::vector<Store::Write> UnsavedStates::unsaved(const std::string& prefix) {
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
