#include "streams/tenure.hpp"

#include <algorithm>
#include <millrace/handler.hpp>

namespace millrace::streams {
namespace {

constexpr Duration confirm_poll{2};

}  // namespace

Tenure::Tenure(const Site& site, std::shared_ptr<Shard> shard, Cursor cursor, const Store::Record* record,
               std::uint64_t look)
    : site_{&site}, shard_{std::move(shard)}, began_{look}, saved_{std::move(cursor)} {
    if (record == nullptr) {
        return;
    }
    // It may replace only its own write whose answer was lost. An earlier one of its own, which a failover has
    // brought back, lacks the states that were saved since.
    const auto is_pending = [this](std::string_view stored) { return unsaved_ && stored == unsaved_->encode(); };
    checkpointer_.emplace(site.links().store, site.links().scheduler, record->key,
                          CheckpointOptions{.may_replace = is_pending});
    checkpointer_->adopt(*record);
}

Tenure::~Tenure() {
    if (checkpointer_) {
        checkpointer_->abandon();
    }
    shard_->retire();
}

void Tenure::hand_over() { phase_ = std::max(phase_, Phase::handing_over); }

void Tenure::discard() {
    phase_ = std::max(phase_, Phase::discarding);
    lost_work_ = true;
    unconfirmed_.reset();
    unsaved_.reset();
    shard_->abandon();
}

Instant Tenure::step(bool checkpoint, bool hurry) {
    while (phase_ != Phase::over) {
        const bool quiet = phase_ != Phase::reading && shard_->quiesce();
        if (phase_ == Phase::discarding) {
            phase_ = quiet || hurry ? Phase::over : phase_;
            break;
        }
        if (unconfirmed_ && !confirm()) {
            if (!hurry) {
                return site_->now() + confirm_poll;
            }
            discard();
        } else if (unsaved_) {
            save();
        } else if (phase_ == Phase::handing_over && (quiet || hurry)) {
            if (!quiet) {
                lost_work_ = true;
                shard_->abandon();
            }
            unconfirmed_ = shard_->progress();
            if (!unconfirmed_ && saved_.owner != 0 && shard_->can_hand_over()) {
                unconfirmed_ = {saved_};
            } else if (!unconfirmed_) {
                phase_ = Phase::over;
                break;
            }
            unconfirmed_->cursor.owner = shard_->can_hand_over() ? 0 : saved_.owner;
        } else if (phase_ != Phase::discarding && std::exchange(checkpoint, false)) {
            unconfirmed_ = shard_->progress();
            if (unconfirmed_) {
                unconfirmed_->cursor.owner = saved_.owner;
            }
        } else if (phase_ != Phase::discarding) {
            break;
        }
    }
    return Instant::max();
}

bool Tenure::confirm() {
    const std::vector<detail::Sent>& sent = unconfirmed_->sent;
    if (!std::ranges::all_of(sent, [](const detail::Sent& each) { return each.chunk->done(); })) {
        return false;
    }
    std::exception_ptr failure;
    for (const detail::Sent& each : sent) {
        std::exception_ptr its = each.chunk->look_anew(each.first, each.end);
        failure = failure != nullptr ? failure : std::move(its);
    }
    if (failure != nullptr) {
        site_->notify(Notice::Kind::error, "a publish from a handler failed, so its events are delivered again: " +
                                               detail::text_of(failure));
        discard();
        return true;
    }
    if (checkpointer_) {
        checkpointer_->update(unconfirmed_->cursor.encode(), std::move(unconfirmed_->states));
    }
    unsaved_ = std::move(unconfirmed_->cursor);
    unconfirmed_.reset();
    return true;
}

void Tenure::save() {
    if (checkpointer_ && !checkpointer_->flush(site_->deadline())) {
        discard();
        return;
    }
    saved_ = std::move(*unsaved_);
    unsaved_.reset();
    shard_->saved(saved_);
}

}  // namespace millrace::streams
