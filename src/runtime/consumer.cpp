#include <millrace/consumer.hpp>

#include "runtime/agent.hpp"
#include "runtime/handling.hpp"
#include "runtime/runtime.hpp"

namespace millrace {
namespace {

detail::Agent& agent_of(const std::shared_ptr<detail::Agent>& agent) {
    if (!agent) {
        throw UsageError{"this Consumer was moved from"};
    }
    return *agent;
}

bool called_by_own_handler(const detail::Agent& agent) { return detail::Handling::is_of(&agent.taker()); }

/// The deadline of a wait for the consumer to end.
Instant deadline_for(const detail::Agent& agent, Duration timeout) {
    if (called_by_own_handler(agent)) {
        throw UsageError{"a handler cannot wait for its own consumer: call stop()"};
    }
    return agent.runtime().deadline_after(timeout);
}

}  // namespace

Consumer::Consumer(std::shared_ptr<detail::Agent> agent) noexcept : agent_{std::move(agent)} {}

Consumer& Consumer::operator=(Consumer&& other) noexcept {
    if (this != &other) {
        const Consumer replaced{std::exchange(agent_, std::move(other.agent_))};
    }
    return *this;
}

Consumer::~Consumer() {
    if (!agent_) {
        return;
    }
    if (called_by_own_handler(*agent_)) {
        agent_->stop();
        return;
    }
    drain_one(agent_, agent_->runtime().deadline_after(default_drain_timeout));
    agent_->join();
}

void Consumer::stop() { agent_of(agent_).stop(); }
bool Consumer::drain(Duration timeout) { return drain_one(agent_, deadline_for(agent_of(agent_), timeout)); }

bool Consumer::wait_for(Duration timeout) {
    return agent_of(agent_).wait_until_ended(deadline_for(agent_of(agent_), timeout));
}

ConsumerStats Consumer::stats() const { return agent_of(agent_).stats(); }

}  // namespace millrace
