#pragma once

#include <cstdint>
#include <optional>

#include "streams/cursor.hpp"

namespace millrace::streams {

/// Finds an event that kills its process. Once two owners of a partition have died with no progress, each event is
/// named in a checkpoint and then run alone, so that a death is charged to that event only. It does no I/O.
class Probation {
public:
    enum class Ruling : std::uint8_t {
        wait,    ///< until nothing else runs
        record,  ///< a checkpoint must name the event first
        run,
        convict,  ///< it has killed too often to be run again
    };

    /// Counts what a new owner finds: whether the last one `died` with the partition.
    static void inherit(Cursor& cursor, bool died) noexcept;

    Probation() = default;
    explicit Probation(const Cursor& cursor) noexcept;

    [[nodiscard]] bool active() const noexcept { return events_left_ > 0; }
    [[nodiscard]] bool awaits_checkpoint() const noexcept { return alone_ && stored_trial_ != trial_; }

    /// Whether a death now could be charged to one of its events, so that nothing else may run.
    [[nodiscard]] bool needs_solitude() const noexcept { return trial_ || stored_trial_; }

    /// `alone` says that no other handler of the subscription is running, or can begin.
    [[nodiscard]] Ruling admit(std::uint64_t sequence, bool alone) noexcept;

    /// The event that was let run has not killed the process.
    void survived() noexcept;
    void end() noexcept;

    /// Adds its part to a cursor that is to be saved.
    void describe(Cursor& cursor) const noexcept;
    void saved(const Cursor& cursor) noexcept { stored_trial_ = cursor.deaths.trial; }

private:
    Cursor::Deaths deaths_;
    std::uint64_t low_water_ = 0;
    std::uint32_t events_left_ = 0;
    std::optional<std::uint64_t> trial_;
    std::optional<std::uint64_t> stored_trial_;
    bool alone_ = false;
};

}  // namespace millrace::streams
