#include "runtime/outlet.hpp"

#include <fmt/core.h>

#include "core/lineage.hpp"
#include "core/validation.hpp"
#include "runtime/handling.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t max_envelope_bytes = std::size_t{256} << 10U;

[[noreturn]] void refuse_size(std::string_view what, std::size_t size, std::size_t limit) {
    throw Refused{Refused::Reason::too_large,
                  fmt::format("the {} is {} bytes, over the limit of {}", what, size, limit)};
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

Destination from_handlers(Destination destination) {
    destination.source = Source::handler;
    return destination;
}

void wait_for(const std::vector<Sent>& list) {
    std::exception_ptr failure;
    for (const Sent& sent : list) {
        sent.chunk->wait();
        failure = failure != nullptr ? failure : sent.chunk->look(sent.first, sent.end);
    }
    if (failure != nullptr) {
        std::rethrow_exception(failure);
    }
}

}  // namespace

Outlet::Outlet(std::shared_ptr<Runtime> runtime, const Destination& destination, std::string_view content_type)
    : runtime_{std::move(runtime)},
      content_type_{content_type},
      serial_{random_id(*runtime_->links()->scheduler)},
      users_{runtime_->send_queue().lane(destination)},
      handlers_{runtime_->send_queue().lane(from_handlers(destination))} {}

void Outlet::set_queue_bytes(std::uint64_t bytes) const {
    runtime_->send_queue().set_queue_bytes(*users_, bytes);
    runtime_->send_queue().set_queue_bytes(*handlers_, bytes);
}

Sent Outlet::submit(std::string_view body, const PublishOptions* options, Mode mode) const {
    SendQueue& queue = runtime_->send_queue();
    if (body.size() > queue.limits().max_message_bytes) [[unlikely]] {
        refuse_size("message", body.size(), queue.limits().max_message_bytes);
    }
    Handling* handling = Handling::current();
    const bool waits = mode == Mode::blocking || mode == Mode::batch;
    const Submission submission{.draft = draft(body, options, handling != nullptr ? handling->cause : MessageRef{}),
                                .outlet = serial_,
                                .content_type = content_type_,
                                .watched = waits,
                                .may_wait = mode != Mode::try_async};
    const std::shared_ptr<Lane>& plain = handling != nullptr && handling->bus == runtime_.get() ? handlers_ : users_;
    const bool deferred = options != nullptr && (options->delay != Duration::zero() || options->at);
    SendQueue::Added added =
        deferred ? queue.add(deferred_lane(*plain, *options), submission) : queue.add(plain, submission);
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

/// The draft's fields are valid until this thread's next call.
Draft Outlet::draft(std::string_view body, const PublishOptions* options, MessageRef cause) const {
    if (options == nullptr && cause.frame == nullptr && scoped_context() == nullptr) [[likely]] {
        return {body};
    }
    thread_local std::string fields;
    fields.clear();
    std::string_view key;
    if (options != nullptr) {
        key = options->key;
        cause = options->cause != nullptr ? options->cause->ref() : cause;
        write_options(fields, *options);
    }
    write_lineage(fields, cause);
    if (const std::size_t size = fields.size() + key.size(); size > max_envelope_bytes) {
        std::string{}.swap(fields);
        refuse_size("envelope", size, max_envelope_bytes);
    }
    return {body, key, fields};
}

std::shared_ptr<Lane> Outlet::deferred_lane(const Lane& plain, const PublishOptions& options) const {
    validate_duration("delay", options.delay);
    Destination destination = plain.destination;
    destination.due = {options.delay, options.at ? std::optional{options.at->time} : std::nullopt};
    if (destination.due.at > runtime_->links()->scheduler->wall_time() + max_duration) {
        throw UsageError{"the due time is more than a hundred years away"};
    }
    return runtime_->send_queue().lane(destination);
}

class RawPublisher::Batch {
public:
    const Outlet* outlet;
    const PublishOptions* options;
    std::vector<Sent> sent;
};

void RawPublisher::publish(std::string_view body, const PublishOptions* options) const {
    outlet_->runtime().links()->transport->check_caller();
    Sent sent = outlet_->submit(body, options, Outlet::Mode::blocking);
    Confirm{std::move(sent.chunk), sent.first}.wait();
}

Confirm RawPublisher::publish_async(std::string_view body, const PublishOptions* options) const {
    Sent sent = outlet_->submit(body, options, Outlet::Mode::async);
    return {std::move(sent.chunk), sent.first};
}

std::optional<Confirm> RawPublisher::try_publish(std::string_view body, const PublishOptions* options) const {
    Sent sent = outlet_->submit(body, options, Outlet::Mode::try_async);
    if (!sent.chunk) {
        return std::nullopt;
    }
    return Confirm{std::move(sent.chunk), sent.first};
}

void RawPublisher::publish_batch(const std::function<void(Batch&)>& fill, const PublishOptions* options) const {
    if (!options->id.empty()) {
        throw UsageError{"a batch cannot be given an id: each message needs its own"};
    }
    outlet_->runtime().links()->transport->check_caller();
    Batch batch{outlet_.get(), options, {}};
    try {
        fill(batch);
    } catch (...) {
        wait_for(batch.sent);
        throw;
    }
    wait_for(batch.sent);
}

void RawPublisher::add(Batch& batch, std::string_view body) {
    const std::size_t entries = batch.sent.size();
    remember(batch.sent, batch.outlet->submit(body, batch.options, Outlet::Mode::batch));
    if (batch.sent.size() == entries) {
        return;
    }
    // Forget what is confirmed, so that a long range needs no more memory than a short one; stop at a failure.
    const auto pending = std::ranges::find_if(batch.sent, [](const Sent& sent) { return !sent.chunk->done(); });
    wait_for({batch.sent.begin(), pending});
    batch.sent.erase(batch.sent.begin(), pending);
}

const std::string& RawPublisher::name() const noexcept { return outlet_->name(); }

}  // namespace millrace::detail
