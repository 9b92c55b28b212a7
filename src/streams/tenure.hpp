#pragma once

#include <memory>
#include <millrace/adapter/checkpointer.hpp>
#include <optional>

#include "streams/shard.hpp"
#include "streams/site.hpp"

namespace millrace::streams {

/// One member's time on one partition: it takes its shard's progress to the store, and ends with a last checkpoint.
class Tenure {
public:
    enum class Phase : std::uint8_t {
        reading,
        handing_over,  ///< ends with a checkpoint that has no owner
        discarding,    ///< ends with none: the lease is lost, or the progress cannot be trusted
        over,
    };

    /// `record` is the cursor's, as this member has just written it. With none, progress is kept only in saved().
    Tenure(const Site& site, std::shared_ptr<Shard> shard, Cursor cursor, const Store::Record* record,
           std::uint64_t look);
    Tenure(const Tenure&) = delete;
    Tenure& operator=(const Tenure&) = delete;
    ~Tenure();

    [[nodiscard]] Shard& shard() const noexcept { return *shard_; }
    [[nodiscard]] Phase phase() const noexcept { return phase_; }

    /// The last look that may not show it.
    [[nodiscard]] std::uint64_t began() const noexcept { return began_; }
    [[nodiscard]] const Cursor& saved() const noexcept { return saved_; }

    /// Whether all the progress that it has taken is saved.
    [[nodiscard]] bool settled() const noexcept { return !unconfirmed_ && !unsaved_; }

    /// Whether it ended with work that is not in a checkpoint.
    [[nodiscard]] bool lost_work() const noexcept { return lost_work_; }

    void hand_over();
    void discard();

    /// Does what is due, and returns when more is. `checkpoint` asks for one now. With `hurry` it waits for no
    /// handler. Throws what the store throws, and goes on from there at the next call.
    [[nodiscard]] Instant step(bool checkpoint, bool hurry);

private:
    /// Returns whether the handlers' publishes are all over. If one failed, the tenure is discarded.
    bool confirm();
    void save();

    const Site* site_;
    std::shared_ptr<Shard> shard_;
    std::optional<Checkpointer> checkpointer_;
    std::uint64_t began_;
    Phase phase_ = Phase::reading;
    Cursor saved_;
    std::optional<Progress> unconfirmed_;
    std::optional<Cursor> unsaved_;
    bool lost_work_ = false;
};

}  // namespace millrace::streams
