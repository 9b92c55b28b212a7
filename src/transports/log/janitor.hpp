#pragma once

#include <atomic>
#include <memory>
#include <millrace/adapter/driver.hpp>
#include <string>

#include "adapter/serial_task.hpp"
#include "transports/log/storage.hpp"

namespace millrace::log {

/// Has the storage give back disk: each second while this process writes, and afterwards until all is settled.
class Janitor {
public:
    Janitor(Storage& storage, Services services);
    void start(const std::weak_ptr<void>& owner);

    void note_activity();

    /// Does a last, bounded round if there was activity, since a short-lived process may be the only one.
    void close();

private:
    Instant run();

    Storage* storage_;
    Services services_;
    bool enabled_;
    detail::SerialTask task_;
    std::atomic<bool> active_{false};
    std::atomic<bool> ever_active_{false};
    std::atomic<bool> closed_{false};
    std::string reported_;
};

}  // namespace millrace::log
