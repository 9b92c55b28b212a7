#include "transports/memory/memory_store.hpp"

namespace millrace::memory {

Store::Scan MemoryStore::scan(std::string_view from, std::string_view to, std::size_t most, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Scan found{.records = {}, .now = scheduler_->wall_time()};
    for (auto record = records_.lower_bound(from);
         record != records_.end() && record->first < to && found.records.size() < most; ++record) {
        found.records.push_back(record->second);
    }
    return found;
}

bool MemoryStore::commit(std::span<const Write> writes, std::uint64_t version, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    for (const Write& write : writes) {
        const auto record = records_.find(write.key);
        if (write.expected && *write.expected != (record == records_.end() ? absent : record->second.version)) {
            return false;
        }
    }
    for (const Write& write : writes) {
        if (write.action == Write::Action::put) {
            records_[write.key] = {write.key, write.value, version, scheduler_->wall_time()};
        } else if (write.action == Write::Action::erase) {
            records_.erase(write.key);
        }
    }
    return true;
}

}  // namespace millrace::memory
