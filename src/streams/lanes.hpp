#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "adapter/serial_task.hpp"
#include "streams/partition_reader.hpp"

namespace millrace::streams {

/// Runs a subscription's readers in up to `concurrency` lanes on the shared pool.
class Lanes final : public Member::Tenant, public std::enable_shared_from_this<Lanes> {
public:
    using FeedOf = std::function<std::shared_ptr<Feed>(std::uint32_t partition)>;

    [[nodiscard]] static std::shared_ptr<Lanes> make(std::shared_ptr<Crew> crew, std::string subscription,
                                                     FeedOf feed_of);
    Lanes(std::shared_ptr<Crew> crew, std::string subscription, FeedOf feed_of);

    std::shared_ptr<Shard> open(std::uint32_t partition, const Cursor& cursor) override;
    void valid_until(Instant time) override;
    void join() override;

    /// All but the partitions, and the failures that are the member's.
    [[nodiscard]] SubscriptionStats stats() const;

private:
    void call();
    void run();
    [[nodiscard]] bool visit_all(Errand& errand, Instant until);

    std::shared_ptr<Crew> crew_;
    std::string subscription_;
    FeedOf feed_of_;
    std::shared_ptr<Scheduler> scheduler_;
    std::uint32_t concurrency_;
    detail::SerialTask timer_;

    mutable std::mutex mutex_;
    std::condition_variable lane_ended_;
    std::vector<std::shared_ptr<PartitionReader>> readers_;
    std::size_t next_reader_ = 0;
    SubscriptionStats retired_;  ///< the counts of readers that are gone
    Instant busy_at_;
    std::uint32_t running_ = 0;
    bool posted_ = false;
    bool called_ = false;
    bool joined_ = false;
};

}  // namespace millrace::streams
