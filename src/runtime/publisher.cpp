#include <algorithm>
#include <millrace/publishing.hpp>

#include "core/fields.hpp"
#include "runtime/outlet.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

using Mode = Outlet::Mode;

void wait_for(std::span<const Sent> list) {
    std::exception_ptr failure;
    for (const Sent& sent : list) {
        sent.chunk->wait();
        failure = failure != nullptr ? failure : sent.chunk->look(sent.first, sent.end);
    }
    if (failure != nullptr) {
        std::rethrow_exception(failure);
    }
}

/// Refuses a call that would wait for its own thread before anything of it is sent.
template <class Submit>
void publish_and_wait(const Outlet& outlet, Submit submit) {
    outlet.runtime().links()->transport->check_caller();
    const Sent sent = submit();
    wait_for({&sent, 1});
}

}  // namespace

class RawPublisher::Batch {
public:
    const RawPublisher* publisher;
    const PublishOptions* options;
    std::vector<Sent> sent;
};

RawPublisher::RawPublisher(std::shared_ptr<const Outlet> outlet, std::string key)
    : outlet_{std::move(outlet)}, key_{std::move(key)}, partition_{outlet_->partition_of(key_)} {}

void RawPublisher::publish(std::string_view body, const PublishOptions* options) const {
    publish_and_wait(*outlet_, [&] { return outlet_->submit(*this, body, options, Mode::blocking); });
}

Confirm RawPublisher::publish_async(std::string_view body, const PublishOptions* options) const {
    Sent sent = outlet_->submit(*this, body, options, Mode::async);
    return {std::move(sent.chunk), sent.first};
}

std::optional<Confirm> RawPublisher::try_publish(std::string_view body, const PublishOptions* options) const {
    Sent sent = outlet_->submit(*this, body, options, Mode::try_async);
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
    Batch batch{this, options, {}};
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
    remember(batch.sent, batch.publisher->outlet_->submit(*batch.publisher, body, batch.options, Mode::batch));
    if (batch.sent.size() == entries) {
        return;
    }
    // Forget what is confirmed, so that a long range needs no more memory than a short one; stop at a failure.
    const auto pending = std::ranges::find_if(batch.sent, [](const Sent& sent) { return !sent.chunk->done(); });
    wait_for({batch.sent.begin(), pending});
    batch.sent.erase(batch.sent.begin(), pending);
}

void RawPublisher::publish_together(std::span<const Encoded> messages) const {
    if (!messages.empty()) {
        publish_and_wait(*outlet_, [&] { return outlet_->submit_together(*this, messages, {}); });
    }
}

void RawPublisher::publish_mark(std::optional<std::string_view> error) const {
    std::string mark;
    FieldWriter{mark}.number(Field::mark, error ? 2 : 1);
    const Encoded message{std::string{error.value_or("")}, {}};
    publish_and_wait(*outlet_, [&] { return outlet_->submit_together(*this, {&message, 1}, mark); });
}

const std::string& RawPublisher::name() const noexcept { return outlet_->name(); }

}  // namespace millrace::detail
