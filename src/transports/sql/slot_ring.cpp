#include "transports/sql/slot_ring.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "transports/sql/sql_storage.hpp"

namespace millrace::sql {
namespace {

constexpr std::uint64_t least_capacity = 16;

/// The head is stored once in this many frames, and otherwise found by looking at their slots. So a small commit
/// writes one page, not two. It divides every capacity.
constexpr std::uint64_t open_slots = 8;

/// A ring is replaced when it is this many times too large.
constexpr std::uint64_t far_too_large = 8;

/// A ring of the least capacity is replaced too, to be rid of its old contents, once it has taken this much.
constexpr std::uint64_t negligible_bytes = std::uint64_t{1} << 20U;

/// A generation's slots are made this many at a time, just ahead of the head, so that growing never stalls it.
constexpr std::uint64_t prefill_step = 64;

}  // namespace

SlotRing::SlotRing(Session& session, log::LogId id) : session_{&session} {
    session.run("open_ring", {id}, [this](const Row& row) {
        info_ = read_info(row);
        head_ = {{row.count(3), row.count(4)}, row.count(5)};
        floor_ = {{row.count(6), row.count(7)}, row.count(8)};
        open_end_ = row.count(13);
        if (!row.null(9)) {
            generations_.push_back({row.count(9), row.count(10), row.count(11), row.count(12)});
        }
    });
    if (info_.id != id) {
        throw log::UnknownLog{};
    }
}

bool SlotRing::has_room(std::uint64_t bytes) const noexcept {
    return log::has_room(head_.mark.offset - floor_.mark.offset, bytes, info_.options.max_bytes);
}

void SlotRing::push(const NewFrame& frame, Timestamp at) {
    if (generations_.empty()) {
        begin_generation(least_capacity);
    } else if (const Generation last = generations_.back();
               head_.frame - std::max(floor_.frame, last.first_frame) >= last.capacity) {
        begin_generation(2 * last.capacity);
    }
    const Generation& current = generations_.back();
    const std::uint64_t slot = slot_of(head_.frame);
    if (const std::uint64_t index = head_.frame - current.first_frame;
        index < current.capacity && index % prefill_step == 0) {
        session_->run("prefill", {slot, slot + std::min(prefill_step, current.capacity)});
    }
    const log::Mark end{head_.mark.sequence + frame.count, head_.mark.offset + frame.size};
    if (session_->run("fill_slot", {slot, head_.frame, floor_.frame, end.sequence, end.offset, frame.count, frame.size,
                                    at, frame.batch, frame.seen, Blob{frame.data}}) != 1) {
        throw SetupError{"a slot that should be free holds an unread frame: Millrace's tables were changed by hand"};
    }
    head_ = {end, head_.frame + 1};
    head_derivable_ &= slot + 1 < open_end_ && slot + open_slots >= open_end_;
}

void SlotRing::save_head() {
    if (std::exchange(head_derivable_, true)) {
        return;
    }
    const std::uint64_t slot = slot_of(head_.frame);
    open_end_ = slot + open_slots - ((slot - generations_.back().base) % open_slots);
    session_->run("save_head", {info_.id, head_.mark.sequence, head_.mark.offset, head_.frame, slot, open_end_});
}

void SlotRing::visit(log::Range range, bool content, const Visitor& visitor) {
    bool more = range.first < range.end;
    const auto see = [&](const Row& row) {
        const log::Range stored = read_frame(row).range();
        more = stored.first < range.end && (stored.end <= range.first || visitor(row)) && stored.end < range.end;
        range.first = std::max(range.first, stored.end);
    };
    for (std::uint64_t from = UINT64_MAX; more && range.first < floor_.mark.sequence && range.first != from;) {
        from = range.first;
        session_->run("read_kept", {info_.id, from, content}, see);
    }
    if (!more || range.first >= head_.mark.sequence) {
        return;
    }
    for (std::uint64_t frame = frame_holding(range.first); more && frame < head_.frame; ++frame) {
        session_->run("read_slot", {slot_of(frame), frame, content}, see);
    }
}

void SlotRing::trim(const log::Trim& trim) {
    const std::uint64_t sequence = std::min(trim.floor.sequence, head_.mark.sequence);
    if (sequence > floor_.mark.sequence) {
        const std::uint64_t floor_frame = frame_holding(sequence);
        for (const log::Range& pin : trim.pinned) {
            if (pin.overlaps({floor_.mark.sequence, sequence})) {
                const std::uint64_t end = std::min(frame_holding(pin.end - 1) + 1, floor_frame);
                for (std::uint64_t frame = frame_holding(pin.first); frame < end; ++frame) {
                    session_->run("keep_slot", {info_.id, slot_of(frame), frame});
                }
            }
        }
        floor_ = {trim.floor, floor_frame};
        session_->run("save_floor", {info_.id, floor_.mark.sequence, floor_.mark.offset, floor_.frame});
    }
    std::vector<std::uint64_t> unpinned;
    session_->run("list_kept", {info_.id}, [&](const Row& row) {
        if (!trim.pins({row.count(0) - row.count(1), row.count(0)})) {
            unpinned.push_back(row.count(0));
        }
    });
    for (const std::uint64_t next : unpinned) {
        session_->run("drop_kept", {info_.id, next});
    }
}

std::vector<log::LogId> SlotRing::roomy(Session& session) {
    std::vector<log::LogId> ids;
    session.run("roomy_rings", {least_capacity, negligible_bytes, far_too_large},
                [&ids](const Row& row) { ids.push_back(row.integer(0)); });
    return ids;
}

bool SlotRing::shrink(Timestamp quiet_since) {
    const Generation last = generations_.back();
    const auto recent = header(head_.frame - std::min(last.capacity / far_too_large, head_.frame - last.first_frame));
    if (recent && recent->at > quiet_since) {
        return false;
    }
    begin_generation(std::max(least_capacity, std::bit_ceil(2 * (head_.frame - floor_.frame))));
    save_head();
    return true;
}

void SlotRing::begin_generation(std::uint64_t capacity) {
    Generation next{head_.frame, head_.mark.offset, capacity, 0};
    session_->run("unused_slots", {}, [&next](const Row& row) { next.base = row.count(0); });
    session_->run("add_generation", {info_.id, next.first_frame, next.first_bytes, next.capacity, next.base});
    generations_.push_back(next);
    head_derivable_ = false;
}

std::uint64_t SlotRing::slot_of(std::uint64_t frame) const {
    const auto after = std::ranges::upper_bound(generations_, frame, {}, &Generation::first_frame);
    if (after == generations_.begin()) {
        throw SetupError{"a frame has no ring: Millrace's tables were changed by hand"};
    }
    const Generation& generation = *std::prev(after);
    return generation.base + ((frame - generation.first_frame) % generation.capacity);
}

std::optional<log::StoredFrame> SlotRing::header(std::uint64_t frame) {
    std::optional<log::StoredFrame> found;
    session_->run("read_slot", {slot_of(frame), frame, false}, [&found](const Row& row) { found = read_frame(row); });
    return found;
}

/// The first frame that ends after `sequence`, or an earlier one if slots are missing.
std::uint64_t SlotRing::frame_holding(std::uint64_t sequence) {
    if (sequence <= floor_.mark.sequence || sequence >= head_.mark.sequence) {
        return sequence <= floor_.mark.sequence ? floor_.frame : head_.frame;
    }
    // A frame holds at least one message, which often leaves little to search.
    std::uint64_t low = head_.frame - std::min(head_.frame - floor_.frame, head_.mark.sequence - sequence);
    std::uint64_t high = std::min(head_.frame - 1, floor_.frame + (sequence - floor_.mark.sequence));
    while (low < high) {
        const std::uint64_t middle = low + ((high - low) / 2);
        if (const auto frame = header(middle); frame && frame->end.sequence <= sequence) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

}  // namespace millrace::sql
