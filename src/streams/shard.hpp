#pragma once

#include <millrace/adapter/store.hpp>
#include <optional>
#include <vector>

#include "runtime/chunk.hpp"
#include "streams/cursor.hpp"

namespace millrace::streams {

/// What a checkpoint is to hold.
struct Progress {
    Cursor cursor;
    std::vector<Store::Write> states{};  ///< commit with the cursor
    std::vector<detail::Sent> sent{};    ///< must be confirmed first
};

/// What runs on a partition for as long as a member owns it. No call blocks.
class Shard {
public:
    virtual ~Shard() = default;

    /// Begins nothing more, and returns whether nothing is running. It tells its member when that becomes so.
    virtual bool quiesce() = 0;

    /// Signals what is running. Its outcome will not count.
    virtual void abandon() = 0;

    /// Whether, once quiet, another process may have the partition at once rather than after the lease.
    [[nodiscard]] virtual bool can_hand_over() const { return true; }

    /// Nothing if it is as it was at the last call.
    [[nodiscard]] virtual std::optional<Progress> progress() = 0;

    /// The last progress is durable.
    virtual void saved(const Cursor& /*cursor*/) {}

    virtual void resume(std::optional<std::string_view> /*key*/) {}

    /// The member lets go of it.
    virtual void retire() {}
};

}  // namespace millrace::streams
