#include "streams/object_table.hpp"

#include <utility>

namespace millrace::streams {

ObjectTable::Slot& ObjectTable::add(std::string_view key) {
    if (2 * (slots_.size() + 1) > buckets_.size()) {
        const std::vector<Bucket> old = std::exchange(buckets_, std::vector<Bucket>(2 * buckets_.size()));
        for (const Bucket& bucket : old) {
            if (bucket.hash != vacant) {
                std::size_t at = wrapped(bucket.hash);
                while (buckets_[at].hash != vacant) {
                    at = wrapped(at + 1);
                }
                buckets_[at] = bucket;
            }
        }
    }
    const auto slot = slots_.insert(slots_.end(), Slot{std::string{key}});
    buckets_[probe(key)] = {hash_of(key), slot};
    return *slot;
}

// Later buckets move back into the hole, so that no probe stops short of them.
void ObjectTable::erase(std::string_view key) {
    std::size_t hole = probe(key);
    slots_.erase(buckets_[hole].slot);
    for (std::size_t at = wrapped(hole + 1); buckets_[at].hash != vacant; at = wrapped(at + 1)) {
        if (wrapped(at - buckets_[at].hash) >= wrapped(at - hole)) {
            buckets_[hole] = buckets_[at];
            hole = at;
        }
    }
    buckets_[hole] = {};
}

void ObjectTable::evict(Slot& slot, Evicted& into) {
    into.push_back(std::move(slot.handler));
    erase(slot.key);
}

void ObjectTable::evict_idle(Instant time, const IsRunning& running, Evicted& into) {
    for (auto next = slots_.begin(); next != slots_.end();) {
        if (Slot& slot = *next++; slot.used < time && !running(slot.key)) {
            evict(slot, into);
        }
    }
}

void ObjectTable::shrink(std::size_t most, const IsRunning& running, Evicted& into) {
    for (std::size_t steps = 2 * slots_.size(); steps > 0 && slots_.size() > most; --steps) {
        if (Slot& slot = slots_.front(); std::exchange(slot.reused, false) || running(slot.key)) {
            slots_.splice(slots_.end(), slots_, slots_.begin());
        } else {
            evict(slot, into);
        }
    }
}

}  // namespace millrace::streams
