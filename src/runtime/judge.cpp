#include "runtime/judge.hpp"

#include <algorithm>
#include <bit>

#include "core/message_fields.hpp"
#include "core/text.hpp"
#include "core/validation.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t longest_reason = 4096;

/// Rounds up by at most 3%, so that a storm of jittered retries shares a few frames.
Duration coarse(Duration delay) {
    const auto count = static_cast<std::uint64_t>(delay.count());
    const auto step = static_cast<Duration::rep>(std::max<std::uint64_t>(1, std::bit_floor(count) / 32));
    return Duration{(delay.count() + step - 1) / step * step};
}

double fraction(std::uint64_t random) { return static_cast<double>(random >> 11U) * 0x1p-53; }

std::string_view bounded(std::string_view reason) {
    if (reason.size() <= longest_reason) {
        return reason.empty() ? "no reason was given" : reason;
    }
    const std::string_view cut = reason.substr(0, longest_reason);
    const std::string_view whole_characters = valid_utf8_prefix(cut);
    return whole_characters.size() + 4 > cut.size() ? whole_characters : cut;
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
        if (const auto delay = retry_.delay_after(message.attempt(), scheduler.wall_time() - message.first_seen(),
                                                  fraction(scheduler.random()))) {
            const Duration policy =
                retry_.jitter > 0 ? std::min(coarse(*delay), std::max(*delay, retry_.max_delay)) : *delay;
            move(run, index, Outcome::retried, std::clamp(ack.delay().value_or(policy), Duration{}, max_duration), {});
            return;
        }
    }
    move(run, index, ack.kind() == Ack::Kind::park ? Outcome::parked : Outcome::dead_lettered, {}, ack.reason());
}

void Judge::move(Run& run, std::uint32_t index, Outcome outcome, Duration delay, std::string_view reason) const {
    const Stretch one{index, index + 1};
    const RawMessage message{run.messages(one).front()};
    Destination destination{.name = queue_, .source = Source::move, .due = {delay}};
    std::string fields;
    FieldWriter out{fields};
    if (outcome == Outcome::retried) {
        MessageFields{message.ref()}.write(out.number(Field::attempt, message.attempt() + 1),
                                           {Field::id_prefix, Field::attempt});
    } else {
        destination.name += outcome == Outcome::parked ? parked_suffix : dead_letter_suffix;
        MessageFields{message.ref()}.write(out.text(Field::reason, bounded(reason)).text(Field::source, queue_),
                                           {Field::id_prefix, Field::reason, Field::source});
    }
    try {
        SendQueue& queue = runtime_->send_queue();
        const SendQueue::Added added =
            queue.add(queue.lane(destination), {.draft = {message.body(), message.key(), fields}, .watched = true});
        hold(run, one, outcome, {&added.sent, 1});
        if (added.new_chunk) {
            runtime_->sender().wake();
        }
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
