#include "runtime/run.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

std::vector<MessageRef> flatten(const Delivery& delivery) {
    std::size_t count = 0;
    for (const Slice& slice : delivery.slices) {
        count += slice.count;
    }
    std::vector<MessageRef> messages(count);
    const bool redelivered = delivery.standing != Delivery::Standing::fresh;
    auto next = messages.begin();
    for (const Slice& slice : delivery.slices) {
        for (std::uint32_t index = slice.first; index < slice.first + slice.count; ++index) {
            *next++ = {slice.frame.get(), index, redelivered};
        }
    }
    return messages;
}

void extend(std::vector<ReceiptRange>& ranges, const ReceiptRange& range) {
    if (!ranges.empty() && ranges.back().receipt == range.receipt &&
        ranges.back().first + ranges.back().count == range.first) {
        ranges.back().count += range.count;
    } else {
        ranges.push_back(range);
    }
}

}  // namespace

Run::Run(Delivery delivery, Instant arrived)
    : delivery_{std::move(delivery)},
      arrived_{arrived},
      messages_{flatten(delivery_)},
      outcomes_(messages_.size()),
      harvested_(messages_.size()) {
    std::size_t bytes = 0;
    for (const Slice& slice : delivery_.slices) {
        bytes += slice.frame->bytes() * slice.count / slice.frame->count();
    }
    message_bytes_ = (bytes / std::max<std::size_t>(messages_.size(), 1)) + 1;
}

bool Run::hold(Stretch stretch, Outcome outcome, std::span<const Sent> sent) {
    const std::lock_guard lock{mutex_};
    const bool news = sent.size() > 1 || holds_.empty() || holds_.back().sent.chunk != sent.front().chunk;
    for (const Sent& each : sent) {
        holds_.push_back({stretch, outcome, each});
    }
    return news;
}

std::uint32_t Run::withdraw() noexcept {
    const Stretch rest{std::min(size(), next_.exchange(size())), size()};
    conclude(rest, Outcome::unstarted);
    return rest.size();
}

void Run::abandon() noexcept {
    withdraw();
    stop_.request_stop();
}

std::vector<Run::Failure> Run::review_holds() {
    std::vector<Failure> failures;
    const std::lock_guard lock{mutex_};
    auto kept = holds_.begin();
    for (auto first = holds_.begin(); first != holds_.end();) {
        const Hold& head = *first;
        const auto last = std::find_if(
            first, holds_.end(), [&head](const Hold& hold) { return hold.messages.first != head.messages.first; });
        if (!std::all_of(first, last, [](const Hold& hold) { return hold.sent.chunk->done(); })) {
            kept = kept == first ? last : std::move(first, last, kept);
            first = last;
            continue;
        }
        std::exception_ptr cause;
        for (; first != last; ++first) {
            std::exception_ptr failure = first->sent.chunk->look_anew(first->sent.first, first->sent.end);
            cause = cause != nullptr ? cause : std::move(failure);
        }
        if (cause != nullptr) {
            failures.push_back({head.messages, head.outcome, std::move(cause)});
        } else {
            conclude(head.messages, head.outcome);
        }
    }
    holds_.erase(kept, holds_.end());
    return failures;
}

void Run::harvest(Settlement& settlement) {
    const std::uint32_t started = size() - unstarted();
    const auto new_outcome = [this](std::uint32_t index) {
        return harvested_[index] != 0 ? Outcome::none : outcomes_[index].load(std::memory_order_acquire);
    };
    for (std::uint32_t first = harvested_below_, end = first; first < started; first = end) {
        const Outcome outcome = new_outcome(first);
        for (end = first + 1; end < started && new_outcome(end) == outcome;) {
            ++end;
        }
        if (outcome != Outcome::none) {
            std::fill(harvested_.begin() + first, harvested_.begin() + end, 1);
            harvested_count_ += end - first;
            unsettled_.at(static_cast<std::size_t>(outcome)) += end - first;
            const bool returned = outcome == Outcome::released || outcome == Outcome::unstarted;
            extend(returned ? settlement.returned : settlement.done,
                   {delivery_.receipt, delivery_.first + first, end - first});
        }
    }
    harvested_below_ = static_cast<std::uint32_t>(
        std::find(harvested_.begin() + harvested_below_, harvested_.end(), 0) - harvested_.begin());
}

}  // namespace millrace::detail
