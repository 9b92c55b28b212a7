#pragma once

#include <map>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <millrace/adapter/store.hpp>
#include <mutex>

namespace millrace::memory {

class MemoryStore final : public Store {
public:
    explicit MemoryStore(std::shared_ptr<Scheduler> scheduler) noexcept : scheduler_{std::move(scheduler)} {}

    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override;
    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override;

private:
    std::shared_ptr<Scheduler> scheduler_;
    std::mutex mutex_;
    std::map<std::string, Record, std::less<>> records_;
};

}  // namespace millrace::memory
