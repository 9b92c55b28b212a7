#include "transports/log/collector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transports/log/frame_search.hpp"

namespace millrace::log {

namespace {

using Standing = Delivery::Standing;

std::vector<Range> without(const std::vector<Range>& ranges, const ReceiptRange& settled) {
    std::vector<Range> left;
    for (const Range& range : ranges) {
        for (const Range part : {Range{range.first, std::min(range.end, settled.first)},
                                 Range{std::max(range.first, settled.first + settled.count), range.end}}) {
            if (part.first < part.end) {
                left.push_back(part);
            }
        }
    }
    return left;
}

}  // namespace

/// The outcome of one collection, which takes effect only if all of it could be read.
struct Collector::Gathered {
    std::vector<Delivery> deliveries;
    Settlement own;
    ReceiptRange gap;
    std::vector<Notice> notices;
    std::uint64_t delivered_to = 0;
    std::optional<std::uint64_t> parked_under;
};

Collector::Collector(Engine& engine, std::string queue, LogId log, std::uint64_t worker)
    : engine_{&engine}, queue_{std::move(queue)}, worker_{worker}, loader_{*engine.storage, log} {}

void Collector::collect(Replica& replica, const Settlement& settled, Credit credit, Turn& turn, Instant deadline) {
    if (std::exchange(reloads_, replica.reloads()) != replica.reloads() || replica.ledger().spans().empty()) {
        loader_.forget();  // After a failover the same numbers may stand for other messages.
    }
    Gathered gathered;
    gathered.parked_under = parked_under_;
    const std::vector<Ledger::Span> spans = replica.ledger().spans();
    for (const Ledger::Span& span : spans) {
        if (span.owner == worker_ && !out_.contains(span.receipt)) {
            gather(span, replica, credit, gathered, deadline);
        }
    }
    for (const ReceiptRange& range : settled.done) {
        const auto out = out_.find(range.receipt);
        if (out != out_.end() && std::ranges::count(refused_, range.receipt) > 0 && !owns(replica, range.receipt)) {
            turn.lost.push_back(range.receipt);
            out_.erase(out);
        }
    }
    refused_.clear();
    forget(settled);
    std::erase_if(out_, [&](const auto& out) {
        const bool lost = !owns(replica, out.first);
        if (lost) {
            turn.lost.push_back(out.first);
        }
        return lost;
    });
    for (Delivery& delivery : gathered.deliveries) {
        Range& held = out_[delivery.receipt].emplace_back(Range{delivery.first, delivery.first});
        for (const Slice& slice : delivery.slices) {
            held.end += slice.count;
        }
        turn.deliveries.push_back(std::move(delivery));
    }
    own_ = std::move(gathered.own);
    gap_ = gathered.gap;
    parked_under_ = gathered.parked_under;
    std::ranges::for_each(gathered.notices, engine_->services.notify);
}

void Collector::gather(const Ledger::Span& span, Replica& replica, Credit& credit, Gathered& into, Instant deadline) {
    std::uint64_t next = span.range.first;
    const Range wanted{next, next + std::min<std::uint64_t>(span.range.size(), credit.messages)};
    if (wanted.size() > 0 && credit.bytes > 0) {
        const std::vector<LoadedFrame> frames = loader_.load(wanted, credit.bytes, deadline);
        for (const LoadedFrame& loaded : frames) {
            if (loaded.range.first > next) {
                break;
            }
            const Range part{next, std::min(wanted.end, loaded.range.end)};
            add_frame(span, loaded, part, into);
            credit.messages -= static_cast<std::uint32_t>(part.size());
            credit.bytes -= std::min(credit.bytes, loaded.frame->bytes());
            next = part.end;
        }
        if (next == span.range.first) {
            note_gap(span, next, replica, into, deadline);
            next = std::clamp(into.gap.first + into.gap.count, next, span.range.end);
        }
    }
    if (next < span.range.end) {
        into.own.returned.push_back({span.receipt, next, span.range.end - next});
    }
}

void Collector::add_frame(const Ledger::Span& span, const LoadedFrame& loaded, Range part, Gathered& into) {
    if (!loaded.damage.empty()) {
        // A worker parks all of the frame once, under one of its messages. Until that is confirmed, the message keeps
        // the frame in storage. It cannot leave this to another, which may have read the frame while it was whole.
        const bool parked = into.parked_under && loaded.range.overlaps({*into.parked_under, *into.parked_under + 1}) &&
                            !part.overlaps({*into.parked_under, *into.parked_under + 1});
        if (!parked) {
            into.parked_under = part.first;
            into.deliveries.push_back(
                {span.receipt, part.first++, {{loaded.frame, 0, 1}}, Standing::unfit, loaded.damage});
            into.notices.push_back(
                {Notice::Kind::corrupt_frame, loaded.damage, queue_, loaded.range.first, loaded.range.size()});
        }
        if (part.size() > 0) {
            into.own.done.push_back({span.receipt, part.first, part.size()});
        }
        into.delivered_to = 0;
        return;
    }
    if (part.first == span.range.first || part.first != into.delivered_to) {
        into.deliveries.push_back({span.receipt, part.first, {}, span.standing()});
    }
    if (span.standing() == Standing::unfit) {
        into.deliveries.back().reason =
            fmt::format("{} workers died while holding this message, the last of them with no other", span.deaths);
        into.notices.push_back({Notice::Kind::poison, "a message keeps killing its worker, and is parked", queue_,
                                part.first, part.size()});
    }
    into.deliveries.back().slices.push_back(loaded.slice(part));
    into.delivered_to = part.end;
    typical_bytes_ = loaded.frame->bytes() / loaded.frame->count();
}

// Frames are also missing when the lease was lost and others have finished with them, so ask again before judging.
void Collector::note_gap(const Ledger::Span& span, std::uint64_t from, Replica& replica, Gathered& into,
                         Instant deadline) {
    into.gap = {};
    replica.sync(deadline);
    const auto frame = first_frame(*engine_->storage, replica.log(), {from, replica.head()}, deadline);
    const std::uint64_t end = frame ? frame->begin.sequence : replica.head();
    replica.sync(deadline);
    if (end <= from || !owns(replica, span.receipt)) {
        return;
    }
    into.gap = {span.receipt, from, end - from};
    into.own.done.push_back({span.receipt, from, std::min(end, span.range.end) - from});
    into.notices.push_back({Notice::Kind::gap, fmt::format("messages {} to {} are missing from storage", from, end - 1),
                            queue_, from, end - from});
}

void Collector::add_own(Operation& operation) const {
    Settlement& settlement = operation.settlement;
    settlement.done.insert(settlement.done.end(), own_.done.begin(), own_.done.end());
    settlement.returned.insert(settlement.returned.end(), own_.returned.begin(), own_.returned.end());
    operation.drop_below = gap_.first + gap_.count;
    operation.drop_receipt = gap_.receipt;
}

void Collector::forget(const Settlement& settled) {
    for (const auto* ranges : {&settled.done, &settled.returned}) {
        for (const ReceiptRange& range : *ranges) {
            const auto out = out_.find(range.receipt);
            if (out == out_.end()) {
                continue;
            }
            out->second = without(out->second, range);
            if (out->second.empty()) {
                out_.erase(out);
            }
        }
    }
}

std::vector<std::uint64_t> Collector::receipts() const {
    std::vector<std::uint64_t> receipts;
    receipts.reserve(out_.size());
    for (const auto& out : out_) {
        receipts.push_back(out.first);
    }
    return receipts;
}

bool Collector::owns(const Replica& replica, std::uint64_t receipt) const {
    return std::ranges::any_of(replica.ledger().spans(), [&](const Ledger::Span& span) {
        return span.owner == worker_ && span.receipt == receipt;
    });
}

}  // namespace millrace::log
