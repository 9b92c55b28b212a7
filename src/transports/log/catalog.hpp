#pragma once

#include <map>
#include <mutex>
#include <string>

#include "transports/log/storage.hpp"

namespace millrace::log {

/// Remembers which log each name stands for.
class Catalog {
public:
    explicit Catalog(Storage& storage) noexcept : storage_{&storage} {}

    LogInfo declare(std::string_view name, const QueueOptions* options, Instant deadline);

    /// Creates the log if need be.
    [[nodiscard]] LogId resolve(std::string_view name, Instant deadline);

    void forget(std::string_view name);

private:
    Storage* storage_;
    std::mutex mutex_;
    std::map<std::string, LogId, std::less<>> ids_;
};

}  // namespace millrace::log
