#pragma once

#include <functional>
#include <list>
#include <memory>
#include <millrace/stream_handler.hpp>
#include <vector>

#include "streams/key_map.hpp"

namespace millrace::streams {

/// One partition's handler objects. Finding one touches only its bucket and its slot, and making room costs only
/// what it evicts. It takes no lock and runs no user code.
class ObjectTable {
public:
    struct Slot {
        std::string key;
        std::unique_ptr<detail::EventHandler> handler{};  ///< null until a lane has made it
        Instant used{};
        bool reused = false;  ///< since it last came up for eviction
    };

    /// Objects whose destructors are for a lane to run.
    using Evicted = std::vector<std::unique_ptr<detail::EventHandler>>;
    using IsRunning = std::function<bool(std::string_view)>;

    /// It stays where it is while its key is running.
    [[nodiscard]] Slot& use(std::string_view key, Instant now) {
        const Bucket& bucket = buckets_[probe(key)];
        const bool known = bucket.hash != vacant;
        Slot& slot = known ? *bucket.slot : add(key);
        slot.used = now;
        slot.reused = known;
        return slot;
    }

    /// The key must be there.
    void erase(std::string_view key);

    [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }

    /// Removes those last used before `time`.
    void evict_idle(Instant time, const IsRunning& running, Evicted& into);

    /// Removes the oldest until `most` are left. One that was used again gets a second chance.
    void shrink(std::size_t most, const IsRunning& running, Evicted& into);

private:
    static constexpr std::size_t vacant = 0;

    struct Bucket {
        std::size_t hash = vacant;
        std::list<Slot>::iterator slot{};
    };

    [[nodiscard]] static std::size_t hash_of(std::string_view key) { return KeyHash{}(key) | ~(SIZE_MAX >> 1U); }
    [[nodiscard]] std::size_t wrapped(std::size_t index) const noexcept { return index & (buckets_.size() - 1); }

    /// The key's bucket, or the vacant one where it belongs.
    [[nodiscard]] std::size_t probe(std::string_view key) const {
        const std::size_t hash = hash_of(key);
        std::size_t at = wrapped(hash);
        while (buckets_[at].hash != vacant && (buckets_[at].hash != hash || buckets_[at].slot->key != key)) {
            at = wrapped(at + 1);
        }
        return at;
    }

    Slot& add(std::string_view key);
    void evict(Slot& slot, Evicted& into);

    std::list<Slot> slots_;                                 ///< the next to come up for eviction first
    std::vector<Bucket> buckets_ = std::vector<Bucket>(2);  ///< a power of two, and at most half full
};

}  // namespace millrace::streams
