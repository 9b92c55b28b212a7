#include "transports/log/catalog.hpp"

namespace millrace::log {

LogInfo Catalog::declare(std::string_view name, const QueueOptions* options, Instant deadline) {
    const LogInfo info = storage_->declare(name, options, deadline);
    const std::lock_guard lock{mutex_};
    ids_.insert_or_assign(std::string{name}, info.id);
    return info;
}

LogId Catalog::resolve(std::string_view name, Instant deadline) {
    {
        const std::lock_guard lock{mutex_};
        if (const auto known = ids_.find(name); known != ids_.end()) {
            return known->second;
        }
    }
    return declare(name, nullptr, deadline).id;
}

void Catalog::forget(std::string_view name) {
    const std::lock_guard lock{mutex_};
    ids_.erase(std::string{name});
}

}  // namespace millrace::log
