#include "runtime/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// Messages that have not started after this long are better off with another worker.
constexpr Duration longest_wait = 200ms;

/// A lane then lets other consumers have its thread.
constexpr Duration lane_time_slice = 20ms;

}  // namespace

std::shared_ptr<Dispatcher> Dispatcher::make(Agent& agent, std::unique_ptr<RawHandler> handler, bool batches) {
    auto dispatcher = std::make_shared<Dispatcher>(agent, std::move(handler), batches);
    if (const std::optional<Duration> timeout = agent.options().timeout) {
        const Ack timed_out = Ack::retry(fmt::format("the handler ran for more than {} ms", timeout->count()));
        dispatcher->watchdog_.emplace(dispatcher->scheduler_, *timeout)
            .start(agent.weak_from_this(), [self = dispatcher.get(), timed_out](Run& run, Stretch messages) {
                self->judge_.apply(run, messages, timed_out);
            });
    }
    return dispatcher;
}

Dispatcher::Dispatcher(Agent& agent, std::unique_ptr<RawHandler> handler, bool batches)
    : agent_{agent.weak_from_this()},
      runtime_{&agent.runtime()},
      scheduler_{runtime_->links()->scheduler},
      handler_{std::move(handler)},
      judge_{agent.judge(agent.options().retry)},
      wake_{agent.waker()},
      concurrency_{agent.options().concurrency},
      batch_size_{batches ? agent.options().batch_size : 1},
      batches_{batches} {
    scheduler_->allow_handlers(concurrency_);
}

// The window is fetched in halves, so that one is handled while the other is on its way.
Credit Dispatcher::demand(std::uint64_t unstarted) {
    const std::lock_guard lock{mutex_};
    const std::uint64_t free = std::uint64_t{concurrency_ - running_} * batch_size_;
    const std::uint64_t idle = free - std::min(free, unstarted);
    const std::uint64_t window = prefetch_.window(concurrency_);
    const std::uint64_t room = window - std::min(window, unstarted - (free - idle));
    const std::uint64_t ahead = idle > 0 || room > window / 4 ? std::min(room, (window + 1) / 2) : 0;
    return {.messages = static_cast<std::uint32_t>(std::min<std::uint64_t>(idle + ahead, UINT32_MAX)),
            .idle = static_cast<std::uint32_t>(idle)};
}

void Dispatcher::offer(const RunPtr& run) {
    std::uint32_t lanes = 0;
    {
        const std::lock_guard lock{mutex_};
        runs_.push_back(run);
        lanes = std::min(concurrency_ - running_ - posted_, (run->size() + batch_size_ - 1) / batch_size_);
        posted_ += lanes;
    }
    for (; lanes > 0; --lanes) {
        post_lane();
    }
}

// While a lane waits for a thread, it is the pool that is slow. Giving back then would starve this consumer.
bool Dispatcher::gives_up(Duration waited) {
    const std::lock_guard lock{mutex_};
    if (waited < longest_wait || posted_ > 0) {
        return false;
    }
    prefetch_.forget();
    return true;
}

void Dispatcher::join() {
    std::unique_lock lock{mutex_};
    joined_ = true;
    scheduler_->wait(lock, lane_ended_, Instant::max(), [this] { return running_ == 0; });
    const std::unique_ptr<RawHandler> handler = std::move(handler_);
    runs_.clear();
    lock.unlock();
}

void Dispatcher::post_lane() {
    scheduler_->post(Scheduler::Pool::handlers, [this, agent = agent_] {
        if (const auto alive = agent.lock()) {
            run_lane();
        }
    });
}

void Dispatcher::run_lane() {
    Scratch scratch{Handling{runtime_, this}};
    const Instant began = scheduler_->now();
    std::unique_lock lock{mutex_};
    --posted_;
    ++running_;
    bool more = false;
    for (Instant now = began; !joined_;) {
        while (!runs_.empty() && runs_.front()->unstarted() == 0) {
            runs_.pop_front();
        }
        more = !runs_.empty();
        if (!more || now - began > lane_time_slice) {
            break;
        }
        const RunPtr run = runs_.front();
        lock.unlock();
        if (now != began) {
            wake_();
        }
        const std::uint64_t handled = work_through(run, scratch);
        const Instant before = std::exchange(now, scheduler_->now());
        lock.lock();
        prefetch_.record(handled, now - before);
    }
    --running_;
    posted_ += more ? 1 : 0;
    lock.unlock();
    lane_ended_.notify_all();
    wake_();
    if (more) {
        post_lane();
    }
}

std::uint64_t Dispatcher::work_through(const RunPtr& run, Scratch& scratch) {
    const std::stop_token stop = run->stop_token();
    std::uint64_t handled = 0;
    for (Stretch next = run->take(batch_size_); next.size() > 0; next = run->take(batch_size_)) {
        handled += next.size();
        if (batches_) {
            handle_batch(run, next, stop, scratch);
            continue;
        }
        scratch.handling.cause = run->messages(next).front();
        if (watchdog_) {
            handle(run, next, stop, scratch);
            continue;
        }
        // A plain accept, the usual case, needs no judge.
        const Ack ack = call(*run, next, stop, scratch);
        if (ack.kind() == Ack::Kind::accept && scratch.undecodable.empty() && scratch.handling.sent.empty() &&
            !stop.stop_requested()) [[likely]] {
            run->conclude(next, Outcome::accepted);
        } else {
            conclude(*run, next, ack, scratch);
        }
    }
    return handled;
}

// A last attempt runs alone, so that one bad message does not take its batch with it to the dead letters.
void Dispatcher::handle_batch(const RunPtr& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch) {
    const std::int32_t last_attempt = std::max(judge_.retry().attempts, 2);
    std::uint32_t first = stretch.first;
    for (std::uint32_t index = stretch.first; index < stretch.end; ++index) {
        const MessageRef message = run->messages({index, index + 1}).front();
        if (message.frame->entry(message.index).own_size > 0 && RawMessage{message}.attempt() >= last_attempt) {
            handle(run, {first, index}, stop, scratch);
            handle(run, {index, index + 1}, stop, scratch);
            first = index + 1;
        }
    }
    handle(run, {first, stretch.end}, stop, scratch);
}

void Dispatcher::handle(const RunPtr& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch) {
    if (stretch.size() == 0 || stop.stop_requested()) {
        return;
    }
    if (!watchdog_) {
        conclude(*run, stretch, call(*run, stretch, stop, scratch), scratch);
        return;
    }
    const auto ticket = watchdog_->begin(run, stretch);
    const Ack ack = [&] {
        const std::stop_callback forward{stop, [source = ticket->stop] { source.request_stop(); }};
        return call(*run, stretch, ticket->stop.get_token(), scratch);
    }();
    if (watchdog_->end(ticket)) {
        conclude(*run, stretch, ack, scratch);
    }
}

inline Ack Dispatcher::call(const Run& run, Stretch stretch, const std::stop_token& stop, Scratch& scratch) {
    scratch.undecodable.clear();
    scratch.handling.sent.clear();
    try {
        return handler_->handle(run.messages(stretch), stop, scratch.undecodable);
    } catch (...) {
        return Ack::retry(current_failure());
    }
}

void Dispatcher::conclude(Run& run, Stretch stretch, const Ack& ack, Scratch& scratch) const {
    std::uint32_t first = stretch.first;
    for (const Undecodable& bad : scratch.undecodable) {
        const auto index = static_cast<std::uint32_t>(stretch.first + bad.index);
        judge_.apply(run, {first, index}, ack, scratch.handling.sent);
        judge_.apply(run, {index, index + 1}, undecodable(bad.reason));
        first = index + 1;
    }
    judge_.apply(run, {first, stretch.end}, ack, scratch.handling.sent);
}

}  // namespace millrace::detail
