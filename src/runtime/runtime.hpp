#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <millrace/bus.hpp>
#include <mutex>
#include <vector>

#include "runtime/activity.hpp"
#include "runtime/exchanges.hpp"
#include "runtime/links.hpp"
#include "runtime/send_queue.hpp"
#include "runtime/sender.hpp"

namespace millrace::detail {

/// What a Bus and its handles point to. It owns the parts, and ends them in the right order.
class Runtime {
public:
    [[nodiscard]] static std::shared_ptr<Runtime> start(const Driver& driver, std::string_view url,
                                                        const BusOptions& options,
                                                        std::shared_ptr<Scheduler> scheduler);

    Runtime(std::shared_ptr<const Links> links, const BusOptions& options);

    [[nodiscard]] const std::shared_ptr<const Links>& links() const noexcept { return links_; }
    [[nodiscard]] const BusOptions& options() const noexcept { return options_; }
    [[nodiscard]] const std::string& origin() const noexcept { return origin_; }
    [[nodiscard]] SendQueue& send_queue() noexcept { return send_queue_; }
    [[nodiscard]] Sender& sender() noexcept { return sender_; }
    [[nodiscard]] const Exchanges& exchanges() const noexcept { return exchanges_; }
    [[nodiscard]] Duration timeout() const noexcept { return send_queue_.limits().confirm_timeout; }
    [[nodiscard]] Instant deadline_after(Duration timeout) const;

    /// Makes a change that is safe to repeat, riding out an outage as a publish would.
    template <class Call>
    auto change(Call call) const {
        expect_open();
        return links_->retrying(timeout(), timeout(), call);
    }

    /// Reads something, and soon gives up in an outage.
    template <class Call>
    auto inspect(Call call) const {
        expect_open();
        return links_->retrying(std::chrono::seconds{2}, timeout(), call);
    }

    [[nodiscard]] std::vector<QueueStats> describe(std::optional<std::string_view> queue) const;

    /// Keeps the activity alive until it is discharged. Throws UsageError if the bus is closing.
    void enlist(std::shared_ptr<Activity> activity);
    void discharge(const Activity& activity);

    /// The agent that serves pull() on this queue with this lease.
    [[nodiscard]] std::shared_ptr<Agent> pulling_agent(const std::string& queue, Duration lease,
                                                       const std::function<std::shared_ptr<Agent>()>& start);

    /// The state that the streams layer keeps for this bus, started at its first use.
    [[nodiscard]] std::shared_ptr<Activity> upper_layer(const std::function<std::shared_ptr<Activity>()>& start);

    /// The right to run a suspect message, which one agent has at a time.
    [[nodiscard]] bool begin_isolation() noexcept { return !isolating_.exchange(true); }
    void end_isolation() noexcept { isolating_ = false; }

    void flush();
    bool close(Duration drain_timeout);

    /// Closes, and waits for the threads. Failures become notices.
    void shut_down() noexcept;

private:
    void expect_open() const;

    std::shared_ptr<const Links> links_;
    std::shared_ptr<Transport> store_transport_;  ///< the other half of a `store=` back end
    BusOptions options_;
    std::string origin_;
    SendQueue send_queue_;
    Exchanges exchanges_;
    Sender sender_;
    std::atomic<bool> isolating_{false};
    std::atomic<bool> closed_{false};

    std::mutex starting_mutex_;
    std::weak_ptr<Activity> upper_layer_;
    std::map<std::pair<std::string, Duration>, std::weak_ptr<Agent>> pulling_;

    std::mutex mutex_;
    std::vector<std::shared_ptr<Activity>> activities_;
    bool closing_ = false;
};

}  // namespace millrace::detail
