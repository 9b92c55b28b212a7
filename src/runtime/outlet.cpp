#include "runtime/outlet.hpp"

#include <fmt/core.h>

#include "core/lineage.hpp"
#include "core/text.hpp"
#include "core/validation.hpp"
#include "runtime/handling.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t max_envelope_bytes = std::size_t{256} << 10U;

void expect_size(std::string_view what, std::size_t size, std::size_t limit) {
    if (size > limit) [[unlikely]] {
        throw Refused{Refused::Reason::too_large,
                      fmt::format("the {} is {} bytes, over the limit of {}", what, size, limit)};
    }
}

void write_options(std::string& fields, const PublishOptions& options) {
    FieldWriter out{fields};
    out.text(Field::id, options.id)
        .text(Field::type, options.type)
        .text(Field::routing_key, options.routing_key)
        .text(Field::correlation, options.correlation)
        .text(Field::content_type, options.content_type);
    if (options.version != 1) {
        out.number(Field::version, options.version);
    }
    if (!options.headers.empty()) {
        out.headers(options.headers);
    }
}

MessageRef current_cause() noexcept {
    const Handling* handling = Handling::current();
    return handling != nullptr ? handling->cause : MessageRef{};
}

bool deferred(const PublishOptions* options) noexcept {
    return options != nullptr && (options->delay != Duration::zero() || options->at);
}

}  // namespace

Outlet::Outlet(std::shared_ptr<Runtime> runtime, Plan plan)
    : runtime_{std::move(runtime)}, plan_{std::move(plan)}, letterhead_{random_id(*runtime_->links()->scheduler), {}} {
    FieldWriter{letterhead_.fields}
        .text(Field::type, plan_.kind.type)
        .text(Field::content_type, plan_.kind.content_type)
        .text(Field::destination, plan_.name);
    for (Destination destination : plan_.destinations) {
        lanes_.push_back({runtime_->send_queue().lane(destination), nullptr});
        destination.source = Source::handler;
        lanes_.back().handlers = runtime_->send_queue().lane(destination);
    }
}

void Outlet::set_queue_bytes(std::uint64_t bytes) const {
    for (const Lanes& lanes : lanes_) {
        runtime_->send_queue().set_queue_bytes(*lanes.users, bytes);
        runtime_->send_queue().set_queue_bytes(*lanes.handlers, bytes);
    }
}

Sent Outlet::submit(const RawPublisher& from, std::string_view body, const PublishOptions* options, Mode mode) const {
    expect_size("message", body.size(), runtime_->send_queue().limits().max_message_bytes);
    Draft draft{body, from.key()};
    std::uint32_t partition = from.partition();
    const MessageRef cause = current_cause();
    if (options != nullptr || cause.frame != nullptr || scoped_context() != nullptr) {
        thread_local std::string fields;
        fields.clear();
        draft.key = write_fields(fields, from, options, cause);
        draft.fields = fields;
    }
    if (plan_.partition_of && from.key().empty()) {
        validate_key(draft.key);
        partition = partition_of(draft.key);
    }
    return enqueue(partition, {&draft, 1}, options, mode);
}

Sent Outlet::submit_together(const RawPublisher& from, std::span<const Encoded> messages,
                             std::string_view first_fields) const {
    std::vector<std::string> fields(messages.size(), std::string{first_fields});
    std::vector<Draft> drafts;
    std::size_t bytes = 0;
    for (const Encoded& message : messages) {
        std::string& own = fields[drafts.size()];
        const std::string_view key = write_fields(own, from, &message.options, current_cause());
        drafts.push_back({message.body, key, own});
        bytes += drafts.back().size();
    }
    expect_size("batch", bytes, runtime_->send_queue().limits().max_message_bytes);
    return enqueue(from.partition(), drafts, nullptr, Mode::blocking);
}

/// Returns the message's key.
std::string_view Outlet::write_fields(std::string& fields, const RawPublisher& from, const PublishOptions* options,
                                      MessageRef cause) const {
    std::string_view key = from.key();
    if (options != nullptr) {
        if (!key.empty() && !options->key.empty()) {
            throw UsageError{"an event takes no key: it has its stream's"};
        }
        if (plan_.partition_of && deferred(options)) {
            throw UsageError{fmt::format("{} keeps messages in order, so it takes no delay", quoted(name()))};
        }
        key = key.empty() ? options->key : key;
        cause = options->cause != nullptr ? options->cause->ref() : cause;
        write_options(fields, *options);
    }
    write_lineage(fields, cause);
    if (const std::size_t size = fields.size() + key.size(); size > max_envelope_bytes) {
        std::string{}.swap(fields);
        expect_size("envelope", size, max_envelope_bytes);
    }
    return key;
}

[[gnu::always_inline]] inline Sent Outlet::enqueue(std::uint32_t partition, std::span<const Draft> drafts,
                                                   const PublishOptions* options, Mode mode) const {
    if (!plan_.refusal.empty()) [[unlikely]] {
        throw UsageError{plan_.refusal};
    }
    Handling* handling = Handling::current();
    const bool waits = mode == Mode::blocking || mode == Mode::batch;
    const Submission submission{drafts, &letterhead_, waits, mode != Mode::try_async};
    const Lanes& lanes = lanes_[partition];
    const std::shared_ptr<Lane>& plain =
        handling != nullptr && handling->bus == runtime_.get() ? lanes.handlers : lanes.users;
    SendQueue& queue = runtime_->send_queue();
    SendQueue::Added added =
        deferred(options) ? queue.add(deferred_lane(*plain, *options), submission) : queue.add(plain, submission);
    if (added.new_chunk && mode == Mode::blocking) {
        runtime_->sender().lend_this_thread();
    } else if (added.new_chunk) {
        runtime_->sender().wake();
    }
    if (handling != nullptr && !waits && added.sent.chunk) {
        remember(handling->sent, added.sent);
    }
    return std::move(added.sent);
}

std::shared_ptr<Lane> Outlet::deferred_lane(const Lane& plain, const PublishOptions& options) const {
    runtime_->links()->expect_delays("a delayed message");
    validate_duration("delay", options.delay);
    Destination destination = plain.destination;
    destination.due = {options.delay, options.at ? std::optional{options.at->time} : std::nullopt};
    if (destination.due.at > runtime_->links()->scheduler->wall_time() + max_duration) {
        throw UsageError{"the due time is more than a hundred years away"};
    }
    return runtime_->send_queue().lane(destination);
}

}  // namespace millrace::detail
