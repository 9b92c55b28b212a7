#include <millrace/queue.hpp>

#include "runtime/dispatcher.hpp"
#include "runtime/outlet.hpp"
#include "runtime/puller.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {

class PulledLease {
public:
    std::shared_ptr<Agent> agent;
    RunPtr run;
    Retry retry;
    bool settled = false;

    void settle(const Ack& ack) {
        Runtime& runtime = agent->runtime();
        runtime.links()->transport->check_caller();
        if (std::exchange(settled, true)) {
            throw UsageError{"the message is already settled"};
        }
        agent->judge(retry).apply(*run, {0, 1}, ack);
        if (!agent->wait_until_settled(run, runtime.deadline_after(runtime.timeout())) ||
            run->outcome(0) == Outcome::unstarted) {
            const std::string failure = agent->stats().failure;
            throw Unavailable{"the verdict was not stored, so the message may be delivered again: " +
                              (failure.empty() ? "its lease ended, or it could not be moved" : failure)};
        }
    }
};

PullHandle::PullHandle(std::unique_ptr<PulledLease> lease) noexcept : lease_{std::move(lease)} {}
PullHandle::PullHandle(PullHandle&& other) noexcept = default;

PullHandle& PullHandle::operator=(PullHandle&& other) noexcept {
    if (this != &other) {
        const PullHandle replaced{std::exchange(lease_, std::move(other.lease_))};
    }
    return *this;
}

// It does not wait: the agent's next turn gives the message back before it takes any other.
PullHandle::~PullHandle() {
    if (lease_ && !lease_->settled) {
        lease_->run->conclude({0, 1}, Outcome::released);
        lease_->agent->waker()();
    }
}

RawMessage PullHandle::message() const { return RawMessage{lease_->run->messages({0, 1}).front()}; }

void PullHandle::settle(const Ack& ack) {
    if (!lease_) {
        throw UsageError{"this pulled message was moved from"};
    }
    lease_->settle(ack);
}

RawPublisher RawQueue::publisher(PayloadKind kind) const {
    auto outlet = std::make_shared<Outlet>(runtime_, Outlet::Plan{name_, {Destination{name_}}, kind});
    outlet->set_queue_bytes(max_bytes_);
    return RawPublisher{std::move(outlet)};
}

Consumer RawQueue::consume(std::unique_ptr<RawHandler> handler, bool batches, const ConsumeOptions& options) const {
    return Consumer{Agent::start(runtime_, name_, options,
                                 [&](Agent& agent) { return Dispatcher::make(agent, std::move(handler), batches); })};
}

void RawQueue::pull(Duration timeout, const PullOptions& options, const std::function<void(PullHandle&)>& take) const {
    options.retry.validate();
    runtime_->links()->expect_support(options.retry);
    runtime_->links()->transport->check_caller();
    const Instant deadline = runtime_->deadline_after(timeout);
    const std::shared_ptr<Agent> agent = runtime_->pulling_agent(name_, options.lease, [&] {
        // Callers hold what they pull, so only the count is limited.
        return Agent::start(
            runtime_, name_,
            {.retry = Retry::none(), .lease = options.lease, .max_prefetch_bytes = std::size_t{1} << 40U},
            [](Agent& started) { return std::make_shared<Puller>(started); });
    });
    while (RunPtr run = static_cast<Puller&>(agent->taker()).take(deadline)) {
        PullHandle handle{std::make_unique<PulledLease>(PulledLease{agent, std::move(run), options.retry})};
        try {
            take(handle);
            return;
        } catch (...) {
            handle.settle(undecodable(current_failure()));
        }
    }
}

std::vector<RawMessage> RawQueue::peek(std::size_t count) const {
    std::vector<RawMessage> messages;
    const std::vector<Slice> slices =
        runtime_->inspect([&](Instant deadline) { return runtime_->links()->transport->peek(name_, count, deadline); });
    for (const Slice& slice : slices) {
        for (std::uint32_t index = slice.first; index < slice.first + slice.count; ++index) {
            messages.push_back(slice.frame->message(index));  // The copy keeps the frame alive.
        }
    }
    return messages;
}

QueueStats RawQueue::stats() const {
    std::vector<QueueStats> found = runtime_->describe(name_);
    return found.empty() ? QueueStats{.name = name_} : std::move(found.front());
}

}  // namespace millrace::detail
