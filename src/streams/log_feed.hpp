#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "adapter/serial_task.hpp"
#include "core/backoff.hpp"
#include "streams/feed.hpp"
#include "streams/reader_pool.hpp"
#include "streams/site.hpp"

namespace millrace::streams {

/// What a bus's feeds share.
struct Reading {
    std::shared_ptr<StreamCache> cache;
    std::shared_ptr<ReaderPool> laggards;
    std::size_t budget;  ///< the cache's, in bytes
};

/// The pulling agent of a rewindable partition. It reads ahead for the foremost client, into the cache. A client
/// that has fallen out of the cache is read for by the pool, and delays nobody.
class LogFeed final : public Feed, public std::enable_shared_from_this<LogFeed> {
public:
    [[nodiscard]] static std::shared_ptr<LogFeed> start(std::shared_ptr<const Site> site, std::uint32_t partition,
                                                        Reading reading);

    LogFeed(std::shared_ptr<const Site> site, std::uint32_t partition, Reading reading);

    BlockPtr get(std::uint64_t sequence, const std::shared_ptr<Client>& client) override;
    [[nodiscard]] bool drained(std::uint64_t sequence) const override;
    [[nodiscard]] std::string failure() const override;
    Cursor rejoin(const std::shared_ptr<Client>& client, std::string_view subscription, Cursor cursor) override;

private:
    struct Waiter {
        std::weak_ptr<Client> client;
        std::optional<std::uint64_t> wanted{};
        std::uint64_t turn = 0;  ///< when it was last served
    };

    using Page = std::vector<std::shared_ptr<Block>>;

    void ring();
    Instant read_ahead();
    void read_behind();
    void ask_pool();
    [[nodiscard]] std::optional<std::uint64_t> wanted_ahead() const;
    [[nodiscard]] std::optional<std::uint64_t> wanted_behind() const;
    void hand_out(std::unique_lock<std::mutex>& lock, const Page& page);
    void start_over(std::uint64_t sequence);
    [[nodiscard]] std::uint64_t continuation(std::uint64_t sequence, Timestamp stamp) const;
    [[nodiscard]] Instant fail(const std::exception& error);

    std::shared_ptr<const Site> site_;
    std::string queue_;
    std::string domain_;
    Reading reading_;
    std::size_t page_bytes_;
    detail::SerialTask task_;
    std::shared_ptr<void> watch_;

    mutable std::mutex mutex_;
    std::uint64_t cache_id_;
    std::map<const Client*, Waiter> clients_;
    std::uint64_t tail_ = 0;  ///< the end of the foremost event that was read, or that a client began after
    Timestamp tail_stamp_{};
    std::uint64_t last_page_ = 0;              ///< where that page began
    std::uint64_t drained_from_ = UINT64_MAX;  ///< nothing lay here or beyond, and the bell has not rung since
    std::uint64_t rings_ = 0;
    std::uint64_t turns_ = 0;
    bool wants_next_page_ = false;
    bool pool_asked_ = false;
    std::string failure_;
    Instant not_before_ = Instant::min();
    detail::Backoff backoff_ = detail::reconnect_backoff;
};

}  // namespace millrace::streams
