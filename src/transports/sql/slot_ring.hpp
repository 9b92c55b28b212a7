#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "transports/log/storage.hpp"
#include "transports/sql/database.hpp"

namespace millrace::sql {

/// One log's ring of slots, for the length of a transaction. Frames are numbered densely, and frame `f` of a
/// generation lies in slot `base + (f - first_frame) % capacity`. A full ring starts a generation of twice the
/// size in new slots, so no frame ever moves.
class SlotRing {
public:
    /// A boundary between frames, and the number of the frame after it.
    struct Edge {
        log::Mark mark;
        std::uint64_t frame = 0;
    };

    struct NewFrame {
        std::uint64_t count;
        std::uint64_t size;
        std::string_view data;
        std::uint64_t batch = 0;
        std::optional<std::uint64_t> seen{};
    };

    /// Sees the columns that read_entry() reads, and returns whether to go on.
    using Visitor = std::function<bool(const Row&)>;

    /// Throws UnknownLog.
    SlotRing(Session& session, log::LogId id);

    [[nodiscard]] const log::LogInfo& info() const noexcept { return info_; }
    [[nodiscard]] log::Mark head() const noexcept { return head_.mark; }
    [[nodiscard]] log::Mark floor() const noexcept { return floor_.mark; }
    [[nodiscard]] bool has_room(std::uint64_t bytes) const noexcept;

    void push(const NewFrame& frame, Timestamp at);

    /// Must follow the last push() of a transaction.
    void save_head();

    /// The frames that overlap `range`, in the ring or kept aside. Without `content`, the data column is null.
    void visit(log::Range range, bool content, const Visitor& visitor);

    void trim(const log::Trim& trim);

    /// Moves a roomy ring to a smaller generation, unless it took much after `quiet_since`. Returns whether it did.
    bool shrink(Timestamp quiet_since);

    /// The logs whose rings are far too large for what they hold.
    [[nodiscard]] static std::vector<log::LogId> roomy(Session& session);

private:
    struct Generation {
        std::uint64_t first_frame;
        std::uint64_t first_bytes;
        std::uint64_t capacity;
        std::uint64_t base;
    };

    void begin_generation(std::uint64_t capacity);
    [[nodiscard]] std::uint64_t slot_of(std::uint64_t frame) const;
    [[nodiscard]] std::optional<log::StoredFrame> header(std::uint64_t frame);
    [[nodiscard]] std::uint64_t frame_holding(std::uint64_t sequence);

    Session* session_;
    log::LogInfo info_;
    Edge head_;
    Edge floor_;
    std::uint64_t open_end_ = 0;
    bool head_derivable_ = true;
    std::vector<Generation> generations_;  ///< oldest first
};

}  // namespace millrace::sql
