#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "adapter/simple_context.hpp"

namespace millrace::detail {

/// Polls a SimpleQueue, keeps what it has received hidden, and completes a message once all its events are done.
class SimpleReceiver final : public Receiver {
public:
    SimpleReceiver(std::shared_ptr<SimpleContext> context, std::string queue, ReceiverOptions options);

    Turn turn(const Settlement& settlement, const Credit& credit, Instant deadline) override;
    void close(const Settlement& settlement, Instant deadline) override;

private:
    enum class State : std::uint8_t { waiting, out, done };

    /// One message of the back end's.
    struct Held {
        SimpleQueue::Received message;  ///< without its bytes
        Delivery delivery;              ///< of all its events
        std::vector<State> events;
        Instant hidden_until;
        std::uint64_t receipt = 0;  ///< of the events that are out

        [[nodiscard]] bool any(State state) const;
    };

    void settle(const Settlement& settlement);
    void complete_done(Instant deadline);
    void extend(const std::function<bool(const Held&)>& chosen, Duration lease, Instant deadline);
    void relay(Instant deadline);
    void fetch(std::size_t most, Instant deadline);
    void deliver(Credit& credit, Turn& turn);
    [[nodiscard]] Instant now() const { return context_->services.scheduler->now(); }

    std::shared_ptr<SimpleContext> context_;
    std::string queue_;
    Duration lease_;
    std::shared_ptr<std::atomic<bool>> woken_ = std::make_shared<std::atomic<bool>>(false);
    std::shared_ptr<std::function<void()>> wake_;
    std::map<std::pair<std::uint64_t, std::string>, Held> held_;  ///< by sequence and part
    std::map<std::uint64_t, Held*> by_receipt_;
    std::uint64_t last_receipt_ = 0;
    Instant poll_at_ = Instant::min();
    Instant relay_at_ = Instant::min();
    Instant renew_at_ = Instant::max();
    Instant found_at_;
    bool empty_ = false;
};

}  // namespace millrace::detail
