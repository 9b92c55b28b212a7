#pragma once

#include <memory>
#include <millrace/time.hpp>
#include <span>

namespace millrace::detail {

/// Something that runs in the background until it is drained or its bus closes.
class Activity {
public:
    /// What ending may take beyond a drain's deadline, to give messages back.
    static constexpr Duration grace = std::chrono::seconds{2};

    virtual ~Activity() = default;

    /// Takes on no new work. It does not wait.
    virtual void stop() = 0;

    /// Signals the handlers that still run, and ends without them. It does not wait.
    virtual void abandon() = 0;

    /// Whether it ended by the deadline.
    virtual bool wait_until_ended(Instant deadline) = 0;

    /// Whether it has ended with all of its work finished and recorded.
    [[nodiscard]] virtual bool ended_cleanly() const = 0;

    /// Waits until no user code runs, and lets go of it.
    virtual void join() = 0;
};

/// Ends them all against one deadline, and returns whether each ended cleanly.
inline bool drain(std::span<const std::shared_ptr<Activity>> activities, Instant deadline) {
    for (const auto& activity : activities) {
        activity->stop();
    }
    for (const auto& activity : activities) {
        if (!activity->wait_until_ended(deadline)) {
            activity->abandon();
        }
    }
    bool clean = true;
    for (const auto& activity : activities) {
        clean &= activity->wait_until_ended(deadline + Activity::grace) && activity->ended_cleanly();
    }
    return clean;
}

inline bool drain_one(const std::shared_ptr<Activity>& activity, Instant deadline) {
    return drain({&activity, 1}, deadline);
}

}  // namespace millrace::detail
