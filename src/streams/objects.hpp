#pragma once

#include <functional>
#include <memory>
#include <millrace/adapter/store.hpp>
#include <millrace/stream_handler.hpp>
#include <optional>
#include <vector>

#include "streams/key_map.hpp"

namespace millrace::streams {

/// One partition's handler objects, and the state of theirs that is not yet in a checkpoint. It takes no lock and
/// runs no user code.
class Objects {
public:
    struct Slot {
        std::unique_ptr<detail::EventHandler> handler;  ///< null until a lane has made it
        Instant used;
    };

    /// Objects whose destructors are for a lane to run.
    using Evicted = std::vector<std::unique_ptr<detail::EventHandler>>;

    /// It stays where it is while its key is running.
    [[nodiscard]] Slot& use(std::string_view key, Instant now) {
        auto found = slots_.find(key);
        if (found == slots_.end()) [[unlikely]] {
            found = slots_.emplace(key, Slot{}).first;
        }
        found->second.used = now;
        return found->second;
    }

    void erase(std::string_view key) { slots_.erase(slots_.find(key)); }

    [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }

    /// Removes those last used before `idle_since` and, if more than `most` are left, the least recently used.
    void evict(Instant idle_since, std::size_t most, const std::function<bool(std::string_view)>& running,
               Evicted& into);

    void remember(std::string_view key, std::string state);

    /// The key's state, if the store does not have its latest yet.
    [[nodiscard]] std::optional<std::string> recall(std::string_view key) const;

    /// How much is waiting for a checkpoint, as a share of what should start one.
    [[nodiscard]] std::size_t pressure() const noexcept;

    /// What a checkpoint is to write. It stays at hand until saved().
    [[nodiscard]] std::vector<Store::Write> unsaved(const std::string& prefix);
    void saved() { saving_.clear(); }

private:
    KeyMap<Slot> slots_;
    KeyMap<std::string> changed_;
    KeyMap<std::string> saving_;
    std::size_t changed_bytes_ = 0;
};

}  // namespace millrace::streams
