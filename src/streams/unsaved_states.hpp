#pragma once

#include <millrace/adapter/store.hpp>
#include <optional>
#include <vector>

#include "streams/key_map.hpp"

namespace millrace::streams {

/// The state of one partition's handler objects that is not yet in a checkpoint. It takes no lock.
class UnsavedStates {
public:
    void remember(std::string_view key, std::string state);

    /// The key's state, if the store does not have its latest yet.
    [[nodiscard]] std::optional<std::string> recall(std::string_view key) const;

    /// How much is waiting for a checkpoint, as a share of what should start one.
    [[nodiscard]] std::size_t pressure() const noexcept;

    /// What a checkpoint is to write. It stays at hand until saved().
    [[nodiscard]] std::vector<Store::Write> unsaved(const std::string& prefix);
    void saved() { saving_.clear(); }

private:
    KeyMap<std::string> changed_;
    KeyMap<std::string> saving_;
    std::size_t changed_bytes_ = 0;
};

}  // namespace millrace::streams
