#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <millrace/time.hpp>
#include <mutex>

namespace millrace {

/// The source of time, randomness and threads. Tests replace it, so nothing else may read a clock or start a timer.
class Scheduler {
public:
    using Task = std::function<void()>;

    enum class Pool : std::uint8_t {
        control,    ///< one thread; brief tasks that neither block nor run a user's code
        sending,    ///< one thread; blocking sends
        io,         ///< a few threads; other blocking calls to the back end
        handlers,   ///< users' handlers
        callbacks,  ///< one thread; users' confirm and notice callbacks
    };

    virtual ~Scheduler() = default;

    [[nodiscard]] virtual Instant now() const = 0;

    /// Behind now() by a few milliseconds at most, and cheap enough to read for each message.
    [[nodiscard]] virtual Instant rough_now() const { return now(); }

    [[nodiscard]] virtual std::chrono::system_clock::time_point exact_wall_time() const = 0;
    [[nodiscard]] Timestamp wall_time() const { return std::chrono::floor<Duration>(exact_wall_time()); }
    [[nodiscard]] virtual std::uint64_t random() = 0;

    /// A task must not throw. One that has not started when the bus is destroyed never runs.
    virtual void post(Pool pool, Task task) = 0;
    virtual void post_at(Instant time, Pool pool, Task task) = 0;

    /// Blocks until `done()` or the deadline, and returns `done()`. As std::condition_variable::wait_until.
    virtual bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, Instant deadline,
                      const std::function<bool()>& done) = 0;

    /// Lets at least this many handlers run at once.
    virtual void allow_handlers(std::uint32_t count) = 0;

    /// Drops the timers and waits for the tasks that were posted.
    virtual void shut_down() = 0;
};

/// A random number for a token or an id: never zero, and positive as a signed 64-bit integer.
[[nodiscard]] inline std::uint64_t random_id(Scheduler& scheduler) { return scheduler.random() >> 1U | 1U; }

}  // namespace millrace
