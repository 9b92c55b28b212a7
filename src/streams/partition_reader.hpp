#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "streams/crew.hpp"
#include "streams/feed.hpp"
#include "streams/probation.hpp"
#include "streams/shard.hpp"
#include "streams/unsaved_states.hpp"

namespace millrace::streams {

/// One subscription's way through one partition. Lanes come to it for work.
class PartitionReader final : public Shard, public Feed::Client, public std::enable_shared_from_this<PartitionReader> {
public:
    /// Blocks, to check the cursor against the partition.
    [[nodiscard]] static std::shared_ptr<PartitionReader> open(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed,
                                                               std::uint32_t partition, std::string_view subscription,
                                                               const Cursor& cursor);

    PartitionReader(std::shared_ptr<Crew> crew, std::shared_ptr<Feed> feed, std::uint32_t partition);

    /// Handles events until there are none or the time is up. Returns whether it is worth another visit at once.
    bool work(Errand& errand, Instant until);

    /// Whether it was retired and has nothing left for a lane to do.
    [[nodiscard]] bool finished() const;

    /// Adds its counts and, unless it was retired, its halts. Returns when it last handled an event; nothing if it
    /// has work to do.
    std::optional<Instant> add_stats(SubscriptionStats& stats) const;

    /// Takes away its handler objects. No lane may be running.
    void clear();

    bool quiesce() override;
    void abandon() override;
    std::optional<Progress> progress() override;
    void saved(const Cursor& cursor) override;
    void resume(std::optional<std::string_view> key) override;
    void retire() override;

    void fed(BlockPtr block) override;
    void forked(std::uint64_t sequence) override;

private:
    /// What others must be told, once the lock is let go.
    struct News {
        bool passed = false;
        bool handled = false;
        bool urgent = false;
        bool stop = false;
        bool revisit = false;  ///< for the lane: a timer is to be set, or other partitions may have work again
        std::string fault{};
    };

    [[nodiscard]] bool may_work(Instant now) const noexcept;
    [[nodiscard]] bool fetch();
    void pass_unreadable(std::unique_lock<std::mutex>& lock, News& news);
    void claim(Errand& errand, std::uint32_t most);
    [[nodiscard]] Probation::Ruling try_alone(const Scanner::Claim& claim, Instant now, News& news);
    bool end_solitude();
    void prepare(Errand& errand, Instant now);
    [[nodiscard]] Instant sum_up(Errand& errand, News& news);
    void conclude(Errand& errand, Result result, News& news);
    void evict(Errand& errand, Instant now);
    void tell(const News& news) const;

    std::shared_ptr<Crew> crew_;
    std::shared_ptr<Feed> feed_;
    std::uint32_t partition_;
    std::stop_source stop_;

    mutable std::mutex mutex_;
    std::optional<Scanner> scanner_;
    BlockPtr block_;
    BlockPtr fed_;
    Timestamp stamp_{};
    std::uint64_t singles_below_ = 0;
    ObjectTable objects_;
    UnsavedStates states_;
    Instant evict_at_ = Instant::max();
    Instant paused_until_ = Instant::min();
    Instant wary_until_ = Instant::min();  ///< after an owner's death, checkpoints follow each other for a while
    Probation probation_;
    Instant busy_at_;
    std::vector<detail::Sent> sent_;
    Cursor reported_;
    News told_;  ///< since the last progress was taken
    SubscriptionStats counts_;
    bool parking_ = false;
    bool quiescing_ = false;
    bool retired_ = false;
};

}  // namespace millrace::streams
