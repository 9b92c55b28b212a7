#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>

#include "runtime/agent.hpp"

namespace millrace::detail {

/// Hands single messages to the threads that wait in pull().
class Puller final : public Taker {
public:
    explicit Puller(Agent& agent);

    /// A started run of one message, or null once the queue was seen empty and the deadline has passed.
    [[nodiscard]] RunPtr take(Instant deadline);

    Credit demand(std::uint64_t unstarted) override;
    void offer(const RunPtr& run) override;
    void turn_ended(const TurnEnd& end) override;
    bool gives_up(Duration waited) override;
    [[nodiscard]] bool impatient() const override { return true; }

private:
    std::shared_ptr<Scheduler> scheduler_;
    std::function<void()> wake_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<RunPtr> runs_;
    std::uint32_t waiting_ = 0;
    std::uint64_t asked_ = 0;     ///< calls of take() so far
    std::uint64_t looking_ = 0;   ///< those that the turn in progress began after
    std::uint64_t answered_ = 0;  ///< those that a turn has since found nothing for
    std::string failure_;
    bool withheld_ = false;
    bool ended_ = false;
};

}  // namespace millrace::detail
