#pragma once

#include <memory>
#include <millrace/streams.hpp>
#include <mutex>
#include <vector>

#include "streams/lanes.hpp"
#include "streams/log_feed.hpp"
#include "streams/membership.hpp"
#include "streams/receipt_agents.hpp"

namespace millrace::streams {

class Provider;

/// What a Subscription points to.
class Subscriber {
public:
    std::shared_ptr<Provider> provider;
    std::shared_ptr<Member> member;
    std::shared_ptr<Lanes> lanes;
    Selector selector;

    [[nodiscard]] SubscriptionStats stats() const;
};

/// One provider, as one bus has it open.
class Provider : public std::enable_shared_from_this<Provider> {
public:
    [[nodiscard]] static std::shared_ptr<Provider> start(std::shared_ptr<const Site> site, Reading reading);
    Provider(std::shared_ptr<const Site> site, Reading reading);

    [[nodiscard]] const Site& site() const noexcept { return *site_; }
    [[nodiscard]] Membership& membership() const noexcept { return *membership_; }

    /// `record` has the selector and its partitions. An empty name is ephemeral.
    [[nodiscard]] std::shared_ptr<Subscriber> subscribe(std::string_view name, SubscriptionRecord record,
                                                        detail::Handlers handlers, SubscribeOptions options);

    /// Stores the subscription, and returns it as stored.
    SubscriptionRecord create(std::string_view name, SubscriptionRecord record, const SubscribeOptions& options) const;

    /// Changes a durable subscription in the store, and returns what `call` does once this process's own members
    /// of it have taken notice.
    bool change(std::string_view name, const std::function<bool(const Site&, Instant)>& call) const;
    void resume(std::string_view name, std::optional<std::string_view> key) const;

    void set_running(bool running) const;
    [[nodiscard]] std::size_t running_agents() const;

    /// For a subscriber that has ended: waits for what only it kept running.
    void wind_down(Instant deadline) const;

    /// The problems that only this process knows of.
    void add_local_problems(std::vector<Problem>& into) const;

    /// Enforces retention now, and from time to time after that.
    void keep_house();

    void close();

private:
    [[nodiscard]] std::shared_ptr<Feed> feed(std::uint32_t partition);
    [[nodiscard]] std::shared_ptr<ReceiptAgents> agents() const;
    Instant retain();

    std::shared_ptr<const Site> site_;
    Reading reading_;
    std::shared_ptr<Membership> membership_;
    detail::SerialTask retention_;
    Instant retained_at_ = Instant::min();
    std::string retention_failure_;
    std::atomic<bool> closed_{false};

    mutable std::mutex mutex_;
    std::vector<std::weak_ptr<Feed>> feeds_;
    std::shared_ptr<ReceiptAgents> agents_;
    std::vector<std::weak_ptr<Subscriber>> subscribers_;
};

}  // namespace millrace::streams
