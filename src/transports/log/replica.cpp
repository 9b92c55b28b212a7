#include "transports/log/replica.hpp"

#include "transports/log/frame_search.hpp"

namespace millrace::log {

void Replica::sync(Instant deadline) { call({}, deadline); }

std::vector<std::uint64_t> Replica::write(const Operation& operation, Instant deadline) {
    const std::string data = operation.encode();
    const bool durable = !operation.settlement.done.empty() || operation.leave;
    written_token_ = random_id(*scheduler_);
    stale_receipts_.clear();
    call({.data = data, .token = written_token_, .durable = durable}, deadline);
    return std::move(stale_receipts_);
}

bool Replica::write_if_first(const Operation& operation, Instant deadline) {
    const std::string data = operation.encode();
    const std::uint64_t token = random_id(*scheduler_);
    call({.data = data, .token = token, .if_head_above = ledger_.cursor()}, deadline);
    return token_ == token;
}

void Replica::checkpoint(Instant deadline) {
    if (version_ == 0) {
        return;
    }
    Trim trim{.floor = mark_at_or_below(*storage_, log_, ledger_.floor(time_), deadline)};
    for (const Ledger::Span& span : ledger_.spans()) {
        trim.pinned.push_back(span.range);
    }
    std::string state;
    detail::Writer out{state};
    ledger_.encode(out.number(version_).fixed(token_));
    trim.snapshot = {.version = version_, .token = token_, .state = std::move(state)};
    storage_->trim(log_, trim, deadline);
}

void Replica::call(JournalCall call, Instant deadline) {
    call.since = version_;
    JournalReply reply = storage_->journal(log_, call, deadline);
    const std::uint64_t target = reply.version;
    std::optional<std::uint64_t> reloaded_at;
    while (true) {
        if (!follow(reply)) {
            reload(deadline);
            if (reloaded_at == version_) {
                throw SetupError{"the queue's journal does not continue its snapshot: rows were changed or lost"};
            }
            reloaded_at = version_;
        } else if (version_ >= std::min(target, reply.version)) {
            break;
        }
        reply = storage_->journal(log_, {.since = version_}, deadline);
    }
    head_ = reply.head;
    time_ = reply.now;
    called_ = scheduler_->now();
}

/// Applies the entries. False if they do not continue from ours, because ours was trimmed or lost.
bool Replica::follow(const JournalReply& reply) {
    auto entry = reply.entries.begin();
    if (version_ > 0) {
        if (entry == reply.entries.end() || entry->version != version_ || entry->token != token_) {
            return false;
        }
        ++entry;
    }
    if (entry == reply.entries.end()) {
        return version_ == reply.version;
    }
    for (; entry != reply.entries.end(); ++entry) {
        if (entry->version != version_ + 1) {
            return false;
        }
        std::vector<std::uint64_t> stale = ledger_.apply(Operation::decode(entry->data), *entry);
        if (entry->token == written_token_) {
            stale_receipts_ = std::move(stale);
        }
        version_ = entry->version;
        token_ = entry->token;
    }
    return true;
}

void Replica::reload(Instant deadline) {
    const std::string state = storage_->snapshot(log_, deadline);
    detail::Reader in{state};
    const std::uint64_t version = in.empty() ? 0 : in.number();
    const std::uint64_t token = in.empty() ? 0 : in.fixed();
    ledger_ = in.empty() ? Ledger{} : Ledger::decode(in);
    version_ = version;
    token_ = token;
    ++reloads_;
}

}  // namespace millrace::log
