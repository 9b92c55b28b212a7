#include "runtime/agent.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/handler.hpp>
#include <numeric>

#include "core/validation.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;
using Standing = Delivery::Standing;

/// How often the outcomes of a run in progress are settled.
constexpr Duration review_interval = 100ms;

/// So many acks are worth a commit at once.
constexpr std::uint64_t acks_worth_a_commit = 256;

/// Of a steady trickle.
constexpr int fetches_per_settle = 4;

/// Several times a publisher's batch, so that a consumer keeps up where the two take a lock by turns.
constexpr std::size_t turn_bytes = std::size_t{8} << 20U;

/// After a retry or dead letter could not be stored, taking the same message at once would only fail again.
constexpr Duration pause_after_failed_move = 1s;

std::uint64_t& of(Tally& tally, Outcome outcome) { return tally.at(static_cast<std::size_t>(outcome)); }

void validate(const ConsumeOptions& options) {
    constexpr std::uint32_t most_messages = 1U << 20U;
    validate_range("concurrency", options.concurrency, 1, 1024);
    validate_range("batch_size", options.batch_size, 1, most_messages);
    validate_range("max_prefetch", options.max_prefetch, 1, most_messages);
    validate_range("max_prefetch_bytes", options.max_prefetch_bytes, 1, std::uint64_t{1} << 40U);
    validate_duration("lease", options.lease, 100ms);
    validate_duration("timeout", options.timeout.value_or(1ms), 1ms);
    options.retry.validate();
}

}  // namespace

std::shared_ptr<Agent> Agent::start(std::shared_ptr<Runtime> runtime, std::string queue, const ConsumeOptions& options,
                                    const MakeTaker& make_taker) {
    validate(options);
    runtime->links()->expect_support(options.retry);
    auto agent = std::make_shared<Agent>(std::move(runtime), std::move(queue), options);
    agent->task_.bind(agent, [self = agent.get()] { return self->step(); });
    agent->judge_.emplace(agent->judge(options.retry));
    agent->taker_ = make_taker(*agent);
    agent->receiver_ = agent->runtime_->links()->transport->receive(agent->queue_, {options.lease, agent->waker()});
    agent->runtime_->enlist(agent);
    agent->task_.request();
    return agent;
}

Agent::Agent(std::shared_ptr<Runtime> runtime, std::string queue, const ConsumeOptions& options)
    : runtime_{std::move(runtime)},
      queue_{std::move(queue)},
      options_{options},
      task_{runtime_->links()->scheduler, Scheduler::Pool::io},
      pacer_{runtime_->links()->capabilities.settle_interval / fetches_per_settle} {}

std::function<void()> Agent::waker() {
    return [weak = weak_from_this()] {
        if (const auto self = weak.lock()) {
            self->task_.request();
        }
    };
}

Judge Agent::judge(const Retry& retry) { return {*runtime_, queue_, retry, waker()}; }

void Agent::stop() {
    {
        const std::lock_guard lock{mutex_};
        stopping_ = true;
        for (const RunPtr& run : runs_) {
            run->withdraw();
        }
    }
    task_.request();
}

void Agent::abandon() {
    std::vector<RunPtr> runs;
    {
        const std::lock_guard lock{mutex_};
        stopping_ = abandoned_ = true;
        runs = runs_;
    }
    for (const RunPtr& run : runs) {
        run->abandon();
    }
    task_.request();
}

bool Agent::wait_until_ended(Instant deadline) {
    std::unique_lock lock{mutex_};
    return runtime_->links()->scheduler->wait(lock, changed_, deadline, [this] { return ended_; });
}

bool Agent::ended_cleanly() const {
    const std::lock_guard lock{mutex_};
    return clean_;
}

bool Agent::wait_until_settled(const RunPtr& run, Instant deadline) {
    task_.request();
    std::unique_lock lock{mutex_};
    return runtime_->links()->scheduler->wait(lock, changed_, deadline, [&] {
        return std::ranges::find(runs_, run) == runs_.end();
    }) && !run->abandoned();
}

ConsumerStats Agent::stats() const {
    const std::lock_guard lock{mutex_};
    ConsumerStats stats = stats_;
    if (idle_since_) {
        stats.idle = std::chrono::floor<Duration>(runtime_->links()->scheduler->now() - *idle_since_);
    }
    return stats;
}

Instant Agent::step() {
    const Links& links = *runtime_->links();
    const Instant now = links.scheduler->now();
    std::unique_lock lock{mutex_};
    const bool abandoned = abandoned_;
    const bool stopping = stopping_;
    if (ended_) {
        return Instant::max();
    }
    lock.unlock();

    review(now, stopping);
    if (now < not_before_ && !abandoned) {
        return not_before_;
    }
    const bool finished = stopping || (options_.limit && taken_ >= *options_.limit);
    if (abandoned || (finished && unharvested() == 0)) {
        return close(now, abandoned);
    }
    Credit wanted = finished ? Credit{} : credit(now);
    const bool hungry = wanted.messages > 0;
    if (hungry && taker_->impatient()) {
        review(now, stopping);  // What a caller gave back just before it pulled again must go back first.
    }
    const bool knew_of_suspects = suspects_;
    update_isolation(suspects_ && hungry);
    wanted.isolate = isolating_;
    const bool settles = must_settle(now, finished);
    Turn turn;
    try {
        turn = receiver_->turn(settles ? settlement_ : Settlement{}, wanted, turn_deadline(now));
    } catch (const std::exception& error) {
        return fail(error);
    }
    const bool fetched = !turn.deliveries.empty();
    const std::uint64_t taken = taken_;
    absorb(turn, settles);
    if (taken_ > taken && turn.drained && !taker_->impatient()) {
        fetch_after_ = std::max(fetch_after_, pacer_.fetched(taken_ - taken, now));
    }
    const bool again =
        (fetched && !turn.drained) || (turn.suspects && hungry && !knew_of_suspects) || turn.call_by == Instant::min();
    taker_->turn_ended(
        {.more_to_come = again, .withheld = hungry && !fetched && !turn.drained && (suspects_ || isolating_)});
    if (again) {
        return Instant::min();
    }
    Instant next = std::min(turn.call_by, fetch_after_ > now ? fetch_after_ : Instant::max());
    if (unsettled() > 0) {
        next = std::min(next, settled_at_ + links.capabilities.settle_interval);
    }
    return runs_.empty() && !(turn.suspects && hungry) ? next : std::min(next, now + review_interval);
}

/// Gathers what has happened to the runs.
void Agent::review(Instant now, bool stopping) {
    for (const RunPtr& run : runs_) {
        for (const Run::Failure& failure : run->review_holds()) {
            const std::string why = text_of(failure.cause);
            if (failure.outcome == Outcome::accepted) {
                judge_->apply(*run, failure.messages, Ack::retry("a publish from the handler failed: " + why));
            } else {
                run->conclude(failure.messages, Outcome::unstarted);
                if (std::exchange(fetch_after_, now + pause_after_failed_move) < now + review_interval) {
                    runtime_->links()->notices->raise(
                        {Notice::Kind::error, "a failed message could not be moved, and stays: " + why, queue_});
                }
            }
        }
        if (run->unstarted() > 0 &&
            (stopping || taker_->gives_up(std::chrono::floor<Duration>(now - run->arrived())))) {
            run->withdraw();
        }
        const std::uint64_t given_back = of(run->unsettled(), Outcome::unstarted);
        run->harvest(settlement_);
        if (run->delivery().standing != Standing::unfit) {
            taken_ -= of(run->unsettled(), Outcome::unstarted) - given_back;
        }
    }
}

Credit Agent::credit(Instant now) {
    std::uint64_t unstarted = 0;
    std::size_t bytes = 0;
    for (const RunPtr& run : runs_) {
        unstarted += run->unstarted();
        bytes += run->unharvested() * run->message_bytes();
    }
    Credit credit = taker_->demand(unstarted);
    // A message that is being handled is not prefetched, so each handler may have one on top of the budget.
    const std::size_t budget = options_.max_prefetch_bytes + ((options_.concurrency - 1) * message_bytes_);
    credit.bytes = std::min(budget - std::min(budget, bytes), turn_bytes);
    const std::uint64_t held = unharvested();
    const std::uint64_t most = std::min({options_.max_prefetch - std::min<std::uint64_t>(options_.max_prefetch, held),
                                         options_.limit ? *options_.limit - taken_ : UINT64_MAX,
                                         std::uint64_t{(credit.bytes + message_bytes_ - 1) / message_bytes_}});
    credit.messages =
        now < fetch_after_ ? 0 : static_cast<std::uint32_t>(std::min<std::uint64_t>(credit.messages, most));
    return credit;
}

bool Agent::must_settle(Instant now, bool stopping) const {
    const std::uint64_t count = unsettled();
    return count > 0 && (failed_ || stopping || suspects_ || isolating_ || !settlement_.returned.empty() ||
                         count >= std::min<std::uint64_t>(acks_worth_a_commit, options_.max_prefetch) ||
                         taker_->impatient() || now >= settled_at_ + runtime_->links()->capabilities.settle_interval);
}

void Agent::absorb(Turn& turn, bool settled) {
    const Links& links = *runtime_->links();
    const Instant now = links.scheduler->now();
    if (std::exchange(failed_, false)) {
        backoff_.reset();
        links.notices->back_end_worked();
    }
    std::vector<RunPtr> lost;
    std::vector<RunPtr> arrived;
    arrived.reserve(turn.deliveries.size());
    for (Delivery& delivery : turn.deliveries) {
        arrived.push_back(std::make_shared<Run>(std::move(delivery), now));
    }
    std::ranges::copy_if(runs_, std::back_inserter(lost), [&turn](const RunPtr& run) {
        return std::ranges::count(turn.lost, run->delivery().receipt) > 0;
    });
    for (const RunPtr& run : lost) {
        taken_ -= run->withdraw();
        run->abandon();
    }
    if (!lost.empty()) {
        links.notices->raise({Notice::Kind::lease_lost, "a lease was lost; others may repeat its messages", queue_});
    }
    bool stopping = false;
    {
        const std::lock_guard lock{mutex_};
        std::erase_if(runs_, [&lost](const RunPtr& run) { return std::ranges::count(lost, run) > 0; });
        if (settled) {
            settled_at_ = now;
            note_settled();
        }
        runs_.insert(runs_.end(), arrived.begin(), arrived.end());
        stats_.held = unharvested() + unsettled();
        stats_.failure.clear();
        idle_since_ = runs_.empty() && turn.drained ? std::optional{idle_since_.value_or(now)} : std::nullopt;
        stopping = stopping_;
    }
    changed_.notify_all();
    for (const RunPtr& run : arrived) {
        message_bytes_ = run->message_bytes();
        if (run->delivery().standing == Standing::unfit) {
            judge_->apply(*run, run->take(run->size()), Ack::park(run->delivery().reason));
            continue;
        }
        taken_ += run->size();
        if (!stopping) {
            taker_->offer(run);
        }
    }
    suspects_ = turn.suspects;
    update_isolation(false);
}

/// Under the lock.
void Agent::note_settled() {
    for (const RunPtr& run : runs_) {
        Tally tally = std::exchange(run->unsettled(), {});
        stats_.accepted += of(tally, Outcome::accepted);
        stats_.retried += of(tally, Outcome::retried);
        stats_.dead_lettered += of(tally, Outcome::dead_lettered);
        stats_.parked += of(tally, Outcome::parked);
        stats_.released += of(tally, Outcome::released);
    }
    settlement_ = {};
    std::erase_if(runs_, [](const RunPtr& run) { return run->unharvested() == 0; });
}

Instant Agent::close(Instant now, bool last_try) {
    bool settled = true;
    try {
        receiver_->close(settlement_, last_try ? now + grace : turn_deadline(now));
    } catch (const std::exception& error) {
        if (const Instant retry_at = fail(error); !last_try) {
            return retry_at;
        }
        settled = unsettled() == 0;
    }
    receiver_.reset();
    std::vector<RunPtr> unfinished;
    {
        const std::lock_guard lock{mutex_};
        if (settled) {
            note_settled();
        }
        unfinished = runs_;
    }
    for (const RunPtr& run : unfinished) {
        run->abandon();
    }
    {
        const std::lock_guard lock{mutex_};
        runs_.clear();
        stats_.held = 0;
        clean_ = unfinished.empty();
        stopping_ = ended_ = true;
    }
    update_isolation(false);
    taker_->turn_ended({.last = true});
    runtime_->discharge(*this);
    changed_.notify_all();
    return Instant::max();
}

Instant Agent::fail(const std::exception& error) {
    const Links& links = *runtime_->links();
    failed_ = true;
    update_isolation(false);
    not_before_ = links.scheduler->now() + backoff_.next();
    links.notices->back_end_failed(error.what());
    {
        const std::lock_guard lock{mutex_};
        stats_.failure = error.what();
        idle_since_.reset();
    }
    taker_->turn_ended({.failure = error.what()});
    return not_before_;
}

// One suspect at a time in a process, or one queue's poison could convict another queue's innocent.
void Agent::update_isolation(bool asking) {
    const bool needed = asking || std::ranges::any_of(runs_, [](const RunPtr& run) {
                            return run->delivery().standing == Standing::isolated;
                        });
    if (needed && !isolating_) {
        isolating_ = runtime_->begin_isolation();
    } else if (!needed && isolating_) {
        isolating_ = false;
        runtime_->end_isolation();
    }
}

std::uint64_t Agent::unsettled() const noexcept {
    std::uint64_t count = 0;
    for (const RunPtr& run : runs_) {
        count = std::accumulate(run->unsettled().begin(), run->unsettled().end(), count);
    }
    return count;
}

std::uint64_t Agent::unharvested() const noexcept {
    std::uint64_t count = 0;
    for (const RunPtr& run : runs_) {
        count += run->unharvested();
    }
    return count;
}

/// Short enough that a dead connection is replaced before the lease runs out.
Instant Agent::turn_deadline(Instant now) const { return now + std::clamp<Duration>(options_.lease / 3, 5s, 60s); }

}  // namespace millrace::detail
