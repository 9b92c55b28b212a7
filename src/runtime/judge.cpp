#include "runtime/judge.hpp"

#include <algorithm>
#include <bit>

#include "runtime/moves.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

/// Rounds up by at most 3%, so that a storm of jittered retries shares a few frames.
Duration coarse(Duration delay) {
    const auto count = static_cast<std::uint64_t>(delay.count());
    const auto step = static_cast<Duration::rep>(std::max<std::uint64_t>(1, std::bit_floor(count) / 32));
    return Duration{(delay.count() + step - 1) / step * step};
}

}  // namespace

Judge::Judge(Runtime& runtime, std::string queue, const Retry& retry, std::function<void()> wake)
    : runtime_{&runtime}, queue_{std::move(queue)}, retry_{retry}, wake_{std::move(wake)} {}

void Judge::apply(Run& run, Stretch stretch, const Ack& ack, std::span<const Sent> sent) const {
    if (run.abandoned() || stretch.size() == 0) {
        return;
    }
    if (ack.kind() == Ack::Kind::release) {
        run.conclude(stretch, Outcome::released);
    } else if (ack.kind() != Ack::Kind::accept) {
        for (std::uint32_t index = stretch.first; index < stretch.end; ++index) {
            apply_one(run, index, ack);
        }
    } else if (sent.empty()) {
        run.conclude(stretch, Outcome::accepted);
    } else {
        hold(run, stretch, Outcome::accepted, sent);
    }
}

void Judge::apply_one(Run& run, std::uint32_t index, const Ack& ack) const {
    if (ack.kind() == Ack::Kind::retry) {
        Scheduler& scheduler = *runtime_->links()->scheduler;
        const RawMessage message{run.messages({index, index + 1}).front()};
        if (const auto delay = retry_delay(retry_, message, scheduler)) {
            const Duration longest = runtime_->links()->capabilities.delays ? max_duration : Duration{};
            const Duration policy =
                retry_.jitter > 0 ? std::min(coarse(*delay), std::max(*delay, retry_.max_delay)) : *delay;
            move(run, index, Outcome::retried, std::clamp(ack.delay().value_or(policy), Duration{}, longest), {});
            return;
        }
    }
    move(run, index, ack.kind() == Ack::Kind::park ? Outcome::parked : Outcome::dead_lettered, {}, ack.reason());
}

void Judge::move(Run& run, std::uint32_t index, Outcome outcome, Duration delay, std::string_view reason) const {
    const Stretch one{index, index + 1};
    const RawMessage message{run.messages(one).front()};
    try {
        const Sent sent = outcome == Outcome::retried
                              ? send_again(*runtime_, message, queue_, delay)
                              : set_aside(*runtime_, message, queue_, outcome == Outcome::parked, reason, queue_);
        hold(run, one, outcome, {&sent, 1});
    } catch (const Refused&) {
        run.conclude(one, Outcome::unstarted);  // The bus is closed.
    }
}

void Judge::hold(Run& run, Stretch stretch, Outcome outcome, std::span<const Sent> sent) const {
    if (run.hold(stretch, outcome, sent)) {
        for (const Sent& each : sent) {
            each.chunk->when_done(wake_);
        }
    }
}

}  // namespace millrace::detail
