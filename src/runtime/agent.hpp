#pragma once

#include <condition_variable>
#include <memory>
#include <millrace/consumer.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "adapter/serial_task.hpp"
#include "core/backoff.hpp"
#include "runtime/activity.hpp"
#include "runtime/judge.hpp"
#include "runtime/pacer.hpp"
#include "runtime/run.hpp"

namespace millrace::detail {

class Runtime;

/// Whoever an agent fetches for: a handler's dispatcher, or callers of pull().
class Taker {
public:
    virtual ~Taker() = default;

    /// How many more messages it wants, given how many it has not started. Bytes are the agent's concern.
    [[nodiscard]] virtual Credit demand(std::uint64_t unstarted) = 0;

    virtual void offer(const RunPtr& run) = 0;

    struct TurnEnd {
        std::string_view failure{};  ///< empty if it went well
        bool more_to_come = false;   ///< another turn follows at once, and may deliver
        bool withheld = false;       ///< there are messages, but a suspect must run alone first
        bool last = false;
    };

    virtual void turn_ended(const TurnEnd& /*end*/) {}

    /// Whether to give back the unstarted part of a run that has waited this long.
    [[nodiscard]] virtual bool gives_up(Duration waited) = 0;

    /// Whether someone waits for acks, so that they must not gather.
    [[nodiscard]] virtual bool impatient() const { return false; }

    /// As Activity::join.
    virtual void join() {}
};

/// Fetches one consumer's messages, keeps their leases alive, and settles them. It is state, not a thread.
class Agent final : public Activity, public std::enable_shared_from_this<Agent> {
public:
    using MakeTaker = std::function<std::shared_ptr<Taker>(Agent&)>;

    /// Validates the options, and registers the agent with the runtime.
    [[nodiscard]] static std::shared_ptr<Agent> start(std::shared_ptr<Runtime> runtime, std::string queue,
                                                      const ConsumeOptions& options, const MakeTaker& make_taker);

    Agent(std::shared_ptr<Runtime> runtime, std::string queue, const ConsumeOptions& options);

    [[nodiscard]] Runtime& runtime() const noexcept { return *runtime_; }
    [[nodiscard]] const ConsumeOptions& options() const noexcept { return options_; }
    [[nodiscard]] Taker& taker() const noexcept { return *taker_; }

    /// Asks for a turn. It holds no reference to the agent.
    [[nodiscard]] std::function<void()> waker();
    [[nodiscard]] Judge judge(const Retry& retry);

    void stop() override;
    void abandon() override;
    bool wait_until_ended(Instant deadline) override;
    [[nodiscard]] bool ended_cleanly() const override;
    void join() override { taker_->join(); }

    /// Waits until the back end has the outcome of all of `run`, or never will. Returns whether it has.
    bool wait_until_settled(const RunPtr& run, Instant deadline);

    [[nodiscard]] ConsumerStats stats() const;

private:
    Instant step();
    void review(Instant now, bool stopping);
    [[nodiscard]] Credit credit(Instant now);
    [[nodiscard]] bool must_settle(Instant now, bool stopping) const;
    void absorb(Turn& turn, bool settled);
    void note_settled();
    [[nodiscard]] Instant close(Instant now, bool last_try);
    [[nodiscard]] Instant fail(const std::exception& error);
    void update_isolation(bool asking);
    [[nodiscard]] std::uint64_t unsettled() const noexcept;
    [[nodiscard]] std::uint64_t unharvested() const noexcept;
    [[nodiscard]] Instant turn_deadline(Instant now) const;

    std::shared_ptr<Runtime> runtime_;
    std::string queue_;
    ConsumeOptions options_;
    SerialTask task_;
    std::shared_ptr<Taker> taker_;
    std::optional<Judge> judge_;

    // Touched only by step().
    Pacer pacer_;
    std::unique_ptr<Receiver> receiver_;
    Settlement settlement_;
    std::uint64_t taken_ = 0;
    std::size_t message_bytes_ = 1;
    Instant settled_at_ = Instant::min();
    Instant not_before_ = Instant::min();
    Instant fetch_after_ = Instant::min();
    Backoff backoff_ = reconnect_backoff;
    bool failed_ = false;
    bool suspects_ = false;
    bool isolating_ = false;

    // Written under the lock; step() alone writes runs_, and reads it without.
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<RunPtr> runs_;
    ConsumerStats stats_;
    std::optional<Instant> idle_since_;
    bool stopping_ = false;
    bool abandoned_ = false;
    bool ended_ = false;
    bool clean_ = false;
};

}  // namespace millrace::detail
