#pragma once

#include <memory>
#include <millrace/adapter/partitions.hpp>
#include <string>

#include "streams/cursor.hpp"

namespace millrace::streams {

/// One partition's events, as all the subscribers of a process share them. No call blocks but rejoin().
class Feed {
public:
    /// Its calls come from any thread, with none of the feed's locks held.
    class Client {
    public:
        /// There is news since get() last gave nothing. `block` may be what was asked for.
        virtual void fed(BlockPtr block) = 0;

        /// The events from `sequence` on were lost in a failover, and others will take their numbers.
        virtual void forked(std::uint64_t sequence) = 0;

    protected:
        ~Client() = default;
    };

    virtual ~Feed() = default;

    /// The block that holds `sequence`. If that is not at hand it is fetched, and the client is told.
    [[nodiscard]] virtual BlockPtr get(std::uint64_t sequence, const std::shared_ptr<Client>& client) = 0;

    /// Whether it has looked, and found nothing from `sequence` on.
    [[nodiscard]] virtual bool drained(std::uint64_t sequence) const = 0;

    /// Why it cannot read now; empty when all is well.
    [[nodiscard]] virtual std::string failure() const = 0;

    /// Where a new client goes on from, given its cursor. `subscription` is empty if it is ephemeral.
    [[nodiscard]] virtual Cursor rejoin(const std::shared_ptr<Client>& client, std::string_view subscription,
                                        Cursor cursor) = 0;

    /// The client needs nothing below `sequence`.
    virtual void passed(const Client& /*client*/, std::uint64_t /*sequence*/) {}
};

}  // namespace millrace::streams
