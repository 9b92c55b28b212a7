#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <millrace/handler.hpp>
#include <mutex>
#include <optional>

#include "runtime/agent.hpp"
#include "runtime/handling.hpp"
#include "runtime/prefetch.hpp"
#include "runtime/watchdog.hpp"

namespace millrace::detail {

/// Runs a consumer's handler in up to `concurrency` lanes on the shared pool.
class Dispatcher final : public Taker {
public:
    [[nodiscard]] static std::shared_ptr<Dispatcher> make(Agent& agent, std::unique_ptr<RawHandler> handler,
                                                          bool batches);

    Dispatcher(Agent& agent, std::unique_ptr<RawHandler> handler, bool batches);

    Credit demand(std::uint64_t unstarted) override;
    void offer(const RunPtr& run) override;
    bool gives_up(Duration waited) override;
    void join() override;

private:
    /// What a lane reuses from call to call.
    struct Scratch {
        Handling handling;
        std::vector<Undecodable> undecodable{};
    };

    void post_lane();
    void run_lane();
    std::uint64_t work_through(const RunPtr& run, Scratch& scratch);
    void handle_batch(const RunPtr& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch);
    void handle(const RunPtr& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch);
    [[nodiscard]] Ack call(const Run& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch);
    void conclude(Run& run, Stretch stretch, const Ack& ack, Scratch& scratch) const;

    std::weak_ptr<Agent> agent_;
    Runtime* runtime_;
    std::shared_ptr<Scheduler> scheduler_;
    std::unique_ptr<RawHandler> handler_;
    Judge judge_;
    std::function<void()> wake_;
    std::uint32_t concurrency_;
    std::uint32_t batch_size_;
    bool batches_;
    std::optional<Watchdog> watchdog_;

    std::mutex mutex_;
    std::condition_variable lane_ended_;
    std::deque<RunPtr> runs_;
    Prefetch prefetch_;
    std::uint32_t posted_ = 0;   ///< lanes that wait for a thread
    std::uint32_t running_ = 0;  ///< lanes that have one
    bool joined_ = false;
};

}  // namespace millrace::detail
