#include "runtime/moves.hpp"

#include "core/message_fields.hpp"
#include "core/text.hpp"
#include "core/validation.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

Sent send(Runtime& runtime, const RawMessage& message, std::string queue, Duration delay, std::string_view fields) {
    SendQueue& outgoing = runtime.send_queue();
    const Draft draft{message.body(), message.key(), fields};
    SendQueue::Added added =
        outgoing.add(outgoing.lane({.name = std::move(queue), .source = Source::move, .due = {delay}}),
                     {.drafts = {&draft, 1}, .watched = true});
    if (added.new_chunk) {
        runtime.sender().wake();
    }
    return std::move(added.sent);
}

}  // namespace

std::optional<Duration> retry_delay(const Retry& retry, const RawMessage& message, Scheduler& scheduler) {
    const double fraction = static_cast<double>(scheduler.random() >> 11U) * 0x1p-53;
    return retry.delay_after(message.attempt(), scheduler.wall_time() - message.first_seen(), fraction);
}

Sent send_again(Runtime& runtime, const RawMessage& message, const std::string& queue, Duration delay) {
    std::string fields;
    FieldWriter out{fields};
    out.number(Field::attempt, message.attempt() + 1);
    MessageFields{message.ref()}.write(out, {Field::id_prefix, Field::attempt});
    return send(runtime, message, queue, delay, fields);
}

Sent set_aside(Runtime& runtime, const RawMessage& message, const std::string& name, bool park, std::string_view reason,
               std::string_view source) {
    std::string fields;
    FieldWriter out{fields};
    out.number(Field::attempt, message.attempt())
        .text(Field::reason, bounded_reason(reason))
        .text(Field::source, source);
    MessageFields{message.ref()}.write(out, {Field::id_prefix, Field::attempt, Field::reason, Field::source});
    return send(runtime, message, name + std::string{park ? parked_suffix : dead_letter_suffix}, {}, fields);
}

std::string_view bounded_reason(std::string_view reason) {
    constexpr std::size_t longest = 4096;
    if (reason.size() <= longest) {
        return reason.empty() ? "no reason was given" : reason;
    }
    const std::string_view cut = reason.substr(0, longest);
    const std::string_view whole_characters = valid_utf8_prefix(cut);
    return whole_characters.size() + 4 > cut.size() ? whole_characters : cut;
}

}  // namespace millrace::detail
