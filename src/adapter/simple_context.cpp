#include "adapter/simple_context.hpp"

namespace millrace::detail {

void SimpleContext::send(std::string_view name, std::span<const std::string> messages, std::size_t& sent,
                         Instant deadline) {
    while (sent < messages.size()) {
        const auto batch = messages.subspan(sent, std::min(options.max_batch, messages.size() - sent));
        queue->send(name, batch, deadline);
        sent += batch.size();
        ring(name, &Bell::sent);
    }
}

void SimpleContext::watch(const std::string& name, const std::shared_ptr<Bell>& bell) {
    const std::lock_guard lock{mutex_};
    std::erase_if(bells_, [](const auto& entry) { return entry.second.expired(); });
    bells_.emplace(name, bell);
}

void SimpleContext::ring(std::string_view name, std::atomic<bool> Bell::* news) {
    std::vector<std::shared_ptr<Bell>> bells;
    {
        const std::lock_guard lock{mutex_};
        for (auto [entry, last] = bells_.equal_range(name); entry != last; ++entry) {
            bells.push_back(entry->second.lock());
        }
    }
    for (const auto& bell : bells) {
        if (bell && !((*bell).*news).exchange(true)) {
            bell->wake();
        }
    }
}

}  // namespace millrace::detail
