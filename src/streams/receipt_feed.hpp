#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "adapter/serial_task.hpp"
#include "core/backoff.hpp"
#include "streams/feed.hpp"
#include "streams/shard.hpp"
#include "streams/site.hpp"

namespace millrace::streams {

/// The pulling agent of a partition that cannot be read twice. It numbers what it receives, holds it within a budget,
/// and completes a message only once every subscription has passed it. So the slowest sets the pace.
class ReceiptFeed final : public Feed, public std::enable_shared_from_this<ReceiptFeed> {
public:
    struct Calls {
        std::function<void()> look;   ///< asks for a fresh list of the subscriptions
        std::function<void()> quiet;  ///< the partition has been let go
    };

    [[nodiscard]] static std::shared_ptr<ReceiptFeed> start(std::shared_ptr<const Site> site, std::uint32_t partition,
                                                            std::size_t budget, Calls calls);
    ReceiptFeed(std::shared_ptr<const Site> site, std::uint32_t partition, std::size_t budget, Calls calls);

    BlockPtr get(std::uint64_t sequence, const std::shared_ptr<Client>& client) override;
    [[nodiscard]] bool drained(std::uint64_t sequence) const override;
    [[nodiscard]] std::string failure() const override;
    Cursor rejoin(const std::shared_ptr<Client>& client, std::string_view subscription, Cursor cursor) override;
    void passed(const Client& client, std::uint64_t sequence) override;

    /// The number that the next message will get.
    [[nodiscard]] std::uint64_t next() const;

    /// These were all the durable subscriptions after the messages below `below` were received.
    void vouch(std::uint64_t below, std::set<std::string, std::less<>> subscriptions);

    /// `expecting`: this process is to own a partition that it has not looked at yet.
    /// `obstacle`: why no process can own one; empty if one can.
    void set_outlook(bool expecting, std::string obstacle);

    /// No other process can take the partition before `time`.
    void valid_until(Instant time);

    /// Begins receiving, as the owner of the partition on this lease.
    [[nodiscard]] std::shared_ptr<Shard> own(Duration lease);

private:
    class Tenancy;

    enum class State : std::uint8_t {
        vacant,
        receiving,
        finishing,  ///< the subscribers finish what they have begun
        closing,    ///< what is finished is completed, and the rest given back
        lingering,  ///< until what could not be given back shows again, or later messages would pass it
    };

    struct Held {
        BlockPtr block;
        ReceiptRange receipt;
    };

    struct Reader {
        std::weak_ptr<Client> client;
        std::string subscription;
        std::uint64_t passed;
        bool waiting = false;
    };

    Instant step();
    [[nodiscard]] Instant take_turn(const Credit& credit);
    void close_receiver(bool last_try);
    [[nodiscard]] bool call(const std::function<void()>& its_call);
    [[nodiscard]] bool finished(Instant now, bool unvouched);
    [[nodiscard]] Duration visibility() const noexcept;
    [[nodiscard]] std::uint64_t passed_by_all() const;
    [[nodiscard]] bool can_go_on() const;
    void add(const std::vector<Delivery>& deliveries);
    void wake_readers();

    std::shared_ptr<const Site> site_;
    std::string queue_;
    std::string domain_;
    std::size_t budget_;
    Calls calls_;
    detail::SerialTask task_;

    // Touched only by step().
    std::unique_ptr<Receiver> receiver_;
    Settlement settlement_;
    detail::Backoff backoff_ = detail::reconnect_backoff;
    Instant not_before_ = Instant::min();
    Instant received_at_ = Instant::min();
    bool surplus_ = false;                   ///< the receiver may hold more than it had credit to deliver
    Instant strays_until_ = Instant::min();  ///< until then, messages that are not in `held_` may be hidden

    mutable std::mutex mutex_;
    State state_ = State::vacant;
    Duration lease_{};
    Instant valid_until_ = Instant::min();
    Instant finishing_since_{};
    std::deque<Held> held_;
    std::size_t held_bytes_ = 0;
    std::uint64_t next_ = 0;
    std::uint64_t begun_below_ = 0;  ///< no subscriber has been given a later message
    bool cut_off_ = false;           ///< and none will be
    std::uint64_t vouched_below_ = 0;
    std::set<std::string, std::less<>> subscriptions_;
    std::map<std::string, std::uint64_t, std::less<>> passed_;  ///< by durable subscription, attached or not
    std::map<const Client*, Reader> readers_;
    std::string failure_;
    std::string obstacle_;
    bool drained_ = false;
    bool expecting_ = true;
};

}  // namespace millrace::streams
