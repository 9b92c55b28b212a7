#include "streams/courier.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/message_fields.hpp"
#include "runtime/judge.hpp"
#include "runtime/moves.hpp"

namespace millrace::streams {
namespace {

using namespace std::chrono_literals;
using detail::EventRef;
using detail::Field;
using Kind = Result::Kind;

constexpr Duration pause_after_release = 10ms;
constexpr Duration pause_in_outage = 500ms;

/// The object's state could not be read. That is no fault of its event.
struct StateUnavailable {};

EventRef event_of(const Block& block, const Scanner::Taken& taken) noexcept {
    const auto retries = static_cast<std::uint16_t>(std::min<std::uint32_t>(taken.failures, UINT16_MAX));
    return {{block.frame.get(), static_cast<std::uint32_t>(taken.sequence - block.first), retries > 0, retries},
            &block};
}

}  // namespace

bool is_mark(const Frame& frame, std::uint32_t index) noexcept {
    const Frame::Entry& entry = frame.entry(index);
    return entry.own_size > 0 && frame.slice(entry.own_at, 1).front() == static_cast<char>(Field::mark);
}

Courier::Courier(std::shared_ptr<const Site> site, std::string name, std::string states, detail::Handlers handlers,
                 SubscribeOptions options)
    : site_{std::move(site)},
      source_{site_->keys.ordered_queue() ? site_->keys.name() : site_->keys.name() + '/' + std::move(name)},
      states_{std::move(states)},
      handlers_{std::move(handlers)},
      options_{std::move(options)} {}

Result Courier::deliver(Errand& errand, const std::stop_token& stop) {
    const Block& block = *errand.block;
    errand.events.clear();
    errand.undecodable.clear();
    bool mark = false;
    for (const Scanner::Taken& taken : errand.claim) {
        const EventRef event = event_of(block, taken);
        mark = is_mark(*block.frame, event.index);
        if (mark || (!options_.filter && handlers_.type.empty()) || wanted(event)) {
            errand.events.push_back(event);
        }
    }
    if (errand.events.empty()) {
        errand.state.reset();
        return {};
    }
    errand.handling.cause = handlers_.batches ? detail::MessageRef{} : detail::MessageRef{errand.events.front()};
    try {
        const Ack ack = call(errand, stop, mark);
        if (ack.kind() == Ack::Kind::accept && errand.undecodable.empty()) [[likely]] {
            return {mark ? Kind::stream_ended : Kind::done,
                    mark ? 0 : static_cast<std::uint32_t>(errand.events.size())};
        }
        errand.state.reset();
        if (handlers_.stateful) {
            errand.object->handler.reset();  // What a failed attempt did to its state must not last.
        }
        return stop.stop_requested() ? Result{Kind::wait} : judge(errand, ack);
    } catch (const StateUnavailable&) {
        return {.kind = Kind::wait, .delay = pause_in_outage};
    }
}

Result Courier::convict(Errand& errand) const {
    errand.state.reset();
    const RawEvent event{event_of(*errand.block, errand.claim.front())};
    const std::string reason = "its process kept dying while it ran alone";
    site_->notify(Notice::Kind::poison, fmt::format("the event at {}: {}", event.position().to_string(), reason));
    return exhausted(event, reason, false);
}

bool Courier::wanted(const EventRef& event) {
    if (!handlers_.type.empty() && RawEvent{event}.type() != handlers_.type) {
        return false;
    }
    try {
        return !options_.filter || options_.filter(RawEvent{event});
    } catch (...) {
        if (!filter_threw_.exchange(true)) {
            site_->notify(Notice::Kind::error,
                          "a filter threw, so its event is delivered: " + detail::current_failure());
        }
        return true;
    }
}

detail::EventHandler& Courier::handler_for(Errand& errand) const {
    if (errand.object == nullptr) {
        return *handlers_.shared;
    }
    if (!errand.object->handler) [[unlikely]] {
        const std::string_view key = errand.claim.front().key;
        try {
            if (handlers_.stateful && !errand.state) {
                if (auto record = site_->store().get(states_ + std::string{key}, site_->deadline())) {
                    errand.state = std::move(record->value);
                }
            }
        } catch (const Error& error) {
            site_->links().notices->back_end_failed(error.what());
            throw StateUnavailable{};
        }
        std::unique_ptr<detail::EventHandler> made = handlers_.factory(StreamId::parse(key));
        if (errand.state) {
            made->load(*errand.state);
        }
        errand.object->handler = std::move(made);
    }
    return *errand.object->handler;
}

Ack Courier::call(Errand& errand, const std::stop_token& stop, bool mark) const {
    try {
        detail::EventHandler& handler = handler_for(errand);
        Ack ack = mark ? Ack::accept() : handler.handle(errand.events, stop, errand.undecodable);
        if (mark) [[unlikely]] {
            const RawEvent event{errand.events.front()};
            const bool failed = detail::MessageFields{event.ref()}.number(Field::mark, 1) != 1;
            const StreamEnd end{event.stream(), event.position(),
                                failed ? std::optional{std::string{event.body()}} : std::nullopt};
            handler.on_end(end);
            if (options_.on_end) {
                options_.on_end(end);
            }
        }
        if (handlers_.stateful) {
            errand.state = handler.save();
        }
        return ack;
    } catch (const StateUnavailable&) {
        throw;
    } catch (...) {
        return Ack::retry(detail::current_failure());
    }
}

Result Courier::judge(Errand& errand, const Ack& ack) const {
    if (errand.claim.size() > 1) {
        return {Kind::split};
    }
    const RawEvent event{errand.events.front()};
    if (!errand.undecodable.empty()) {
        return exhausted(event, detail::undecodable(errand.undecodable.front().reason).reason(), true);
    }
    if (ack.kind() == Ack::Kind::release) {
        return {.kind = Kind::wait, .delay = pause_after_release};
    }
    if (ack.kind() != Ack::Kind::retry) {
        return set_aside(event, ack.kind() == Ack::Kind::park, ack.reason());
    }
    if (const auto delay = detail::retry_delay(options_.retry, event, site_->scheduler())) {
        return {.kind = Kind::retry, .delay = std::clamp(ack.delay().value_or(*delay), Duration{}, max_duration)};
    }
    return exhausted(event, ack.reason(), false);
}

Result Courier::exhausted(const RawEvent& event, const std::string& reason, bool undecodable) const {
    Recourse recourse = options_.when_exhausted;
    std::string why{detail::bounded_reason(reason)};
    try {
        recourse = options_.on_failure ? options_.on_failure({event, reason}) : recourse;
    } catch (...) {
        recourse = Recourse::halt;
        why += fmt::format(" (and on_failure threw: {})", detail::bounded_reason(detail::current_failure()));
    }
    switch (recourse) {
        case Recourse::keep_retrying: {
            Retry endless = options_.retry;
            endless.attempts = INT32_MAX;
            endless.max_age.reset();
            const Duration delay = detail::retry_delay(endless, event, site_->scheduler()).value_or(endless.max_delay);
            return {.kind = Kind::retry, .delay = std::max(delay, pause_after_release)};
        }
        case Recourse::dead_letter:
            return set_aside(event, undecodable, reason);
        case Recourse::fault:
            return {.kind = Kind::fault, .reason = std::move(why)};
        case Recourse::halt:
            break;
    }
    return {.kind = Kind::halt, .reason = std::move(why)};
}

// The lane waits, since the stream may go on only once the event is safe in its next place.
Result Courier::set_aside(const RawMessage& message, bool park, std::string_view reason) const {
    try {
        const detail::Sent sent =
            detail::set_aside(*site_->runtime, message, site_->keys.name(), park, reason, source_);
        Confirm{sent.chunk, sent.first}.wait();
        return {.handled = 1, .set_aside = true};
    } catch (const Error& error) {
        site_->notify(Notice::Kind::error,
                      fmt::format("a failed event could not be moved, and stays: {}", error.what()));
        return {.kind = Kind::wait, .delay = pause_in_outage};
    }
}

bool Courier::park(const Block& damaged) const {
    return set_aside(damaged.frame->message(0), true, damaged.damage).set_aside;
}

void Courier::clear() {
    handlers_.shared.reset();
    handlers_.factory = nullptr;
    options_.on_failure = nullptr;
    options_.filter = nullptr;
    options_.on_end = nullptr;
}

}  // namespace millrace::streams
