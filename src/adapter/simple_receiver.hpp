#pragma once

#include <map>
#include <memory>
#include <set>

#include "adapter/simple_context.hpp"

namespace millrace::detail {

/// Polls a SimpleQueue, keeps what it has received hidden, and completes a message once all its events are done.
class SimpleReceiver final : public Receiver {
public:
    SimpleReceiver(std::shared_ptr<SimpleContext> context, std::string queue, ReceiverOptions options);

    Turn turn(const Settlement& settlement, const Credit& credit, Instant deadline) override;
    void close(const Settlement& settlement, Instant deadline) override;

private:
    /// A message's sequence and part.
    using Key = std::pair<std::uint64_t, std::string>;
    using Keys = std::vector<Key>;

    /// One message of the back end's.
    struct Held {
        SimpleQueue::Received message;  ///< without its bytes
        std::size_t digest = 0;         ///< of its bytes
        Delivery delivery;              ///< of all its events
        /// For each event, the receipt under which it is out, or one of the two below.
        std::vector<std::uint64_t> events;
        Instant shown_by;  ///< if it is not renewed

        static constexpr std::uint64_t waiting = 0;
        static constexpr std::uint64_t done = UINT64_MAX;

        [[nodiscard]] bool all(std::uint64_t state) const;
    };

    void renew(Instant deadline);
    void settle(const std::vector<ReceiptRange>& ranges, std::uint64_t state);
    void complete_finished(Instant deadline);
    void give_back(const Keys& keys, Instant deadline);
    void extend(const Keys& keys, Duration lease, Instant deadline);
    void forget(const Key& key);
    void relay(Instant deadline);
    void fetch(std::size_t most, Instant deadline);
    void deliver(Credit& credit, Turn& turn);
    [[nodiscard]] Keys all_held() const;
    [[nodiscard]] Keys untouched() const;
    [[nodiscard]] std::vector<SimpleQueue::Received> batch_of(const Keys& keys, std::size_t first) const;
    [[nodiscard]] Instant now() const { return context_->services.scheduler->now(); }

    std::shared_ptr<SimpleContext> context_;
    std::string queue_;
    Duration lease_;
    bool relays_;
    std::shared_ptr<SimpleContext::Bell> bell_ = std::make_shared<SimpleContext::Bell>();
    std::map<Key, Held> held_;
    std::set<Key> waiting_;   ///< those with an event to deliver
    std::set<Key> finished_;  ///< those to complete
    std::map<std::uint64_t, Key> by_receipt_;
    std::vector<std::uint64_t> lost_;
    std::uint64_t last_receipt_ = 0;
    Instant poll_at_ = Instant::min();
    Instant relay_at_ = Instant::min();
    Instant renew_at_ = Instant::max();
    Instant found_at_;
    bool empty_ = false;
};

}  // namespace millrace::detail
