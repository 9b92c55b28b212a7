#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "streams/membership.hpp"
#include "streams/receipt_feed.hpp"

namespace millrace::streams {

/// A provider's feeds on a back end that is not rewindable. A message is received once, by one process, so only the
/// processes that run every durable subscription share the partitions.
class ReceiptAgents final : public Member::Tenant, public std::enable_shared_from_this<ReceiptAgents> {
public:
    /// `options` are those of the first subscription.
    [[nodiscard]] static std::shared_ptr<ReceiptAgents> start(const std::shared_ptr<const Site>& site,
                                                              const std::shared_ptr<Membership>& membership,
                                                              std::size_t budget, const SubscribeOptions& options);

    [[nodiscard]] std::shared_ptr<Feed> feed(std::uint32_t partition) const { return feeds_.at(partition); }

    std::shared_ptr<Shard> open(std::uint32_t partition, const Cursor& cursor) override;

    void valid_until(Instant time) override;

    /// Waits until it owns no partition, unless some subscription still runs here.
    void wait_if_unused(Instant deadline) const;

    [[nodiscard]] std::vector<std::uint32_t> partitions() const;

private:
    using Names = std::set<std::string, std::less<>>;

    /// This process's subscriptions.
    struct Running {
        Names names;             ///< of those that read; an ephemeral one's is empty
        bool attaching = false;  ///< another is about to, and must not miss what has come meanwhile
    };

    void review(const std::vector<std::uint64_t>& received, const Directory& directory);
    [[nodiscard]] Running running() const;

    std::weak_ptr<Membership> membership_;
    std::weak_ptr<Member> member_;
    std::vector<std::shared_ptr<ReceiptFeed>> feeds_;
    Duration lease_{};
    std::optional<Timestamp> missing_since_;  ///< touched only by review()
    mutable std::mutex suspending_;
};

}  // namespace millrace::streams
