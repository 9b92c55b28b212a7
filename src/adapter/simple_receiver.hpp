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
        /// For each event, the number under which it is out, or one of the two below.
        std::vector<std::uint64_t> events;
        std::uint32_t unfinished = 0;
        Instant shown_by;  ///< if it is not renewed

        static constexpr std::uint64_t waiting = 0;
        static constexpr std::uint64_t done = UINT64_MAX;
    };

    /// An event that was delivered, and is not settled.
    struct Out {
        std::uint64_t receipt;  ///< the number of its delivery's first event
        Key key;
        std::uint32_t index;
    };

    void answer_bell(bool look);
    void renew(Instant deadline);
    void settle(std::span<const ReceiptRange> ranges, std::uint64_t state);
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
    bool partition_;  ///< of a stream: it has no delays, and each message needs a delivery of its own for its position
    std::shared_ptr<SimpleContext::Bell> bell_ = std::make_shared<SimpleContext::Bell>();
    std::map<Key, Held> held_;
    std::set<Key> waiting_;             ///< those with an event to deliver
    std::set<Key> finished_;            ///< those to complete
    std::map<std::uint64_t, Out> out_;  ///< by a number that is never used again
    std::set<std::uint64_t> lost_;
    std::uint64_t next_number_ = 1;
    Instant poll_at_ = Instant::min();
    Instant relay_at_ = Instant::min();
    Instant renew_at_ = Instant::max();
    Instant frugal_until_ = Instant::min();
    Instant found_at_;
    bool empty_ = false;
};

}  // namespace millrace::detail
