#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "adapter/serial_task.hpp"
#include "runtime/run.hpp"

namespace millrace::detail {

/// Fails the attempts that outlast a consumer's timeout.
class Watchdog {
public:
    struct Attempt {
        RunPtr run;
        Stretch messages;
        Instant deadline;
        std::stop_source stop{};
        bool expired = false;
    };

    using Ticket = std::list<Attempt>::iterator;
    using Expire = std::function<void(Run&, Stretch)>;

    Watchdog(const std::shared_ptr<Scheduler>& scheduler, Duration timeout);
    void start(std::weak_ptr<void> owner, Expire expire);

    [[nodiscard]] Ticket begin(RunPtr run, Stretch messages);

    /// Returns whether the attempt was in time, and so whether its verdict counts.
    [[nodiscard]] bool end(Ticket ticket);

private:
    Instant patrol();

    std::shared_ptr<Scheduler> scheduler_;
    Duration timeout_;
    SerialTask task_;
    Expire expire_;
    std::mutex mutex_;
    std::list<Attempt> attempts_;  ///< oldest first
};

}  // namespace millrace::detail
