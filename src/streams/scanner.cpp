#include "streams/scanner.hpp"

#include <map>

namespace millrace::streams {

Scanner::Scanner(const Cursor& cursor, std::size_t max_held)
    : max_held_{max_held}, seen_{cursor.seen}, position_{cursor.seen} {
    for (const Cursor::Held& held : cursor.held) {
        Hold& hold = holds_[held.key] = {held.from, State::halted, held.failures, {}, held.reason};
        if (!held.halted) {
            make_ready(hold);
        }
    }
    skip_to(position_);
}

bool Scanner::offer_with_care(std::string_view key, Claim& claim) {
    const std::uint64_t sequence = position_;
    const auto found = holds_.find(key);
    bool takes = false;
    std::uint32_t failures = 0;
    if (found != holds_.end()) {
        Hold& hold = found->second;
        if (hold.state == State::ready && sequence >= hold.from) {
            --ready_;
            hold.state = State::running;
            hold.from = sequence;
            hold.lost_from = UINT64_MAX;
            failures = hold.failures;
            takes = true;
        } else {
            takes = hold.state == State::running && running_.empty();  // It runs in this very claim.
        }
    } else if (sequence == seen_) {
        const Taken* running = find_running(key);
        takes = running == nullptr;
        if (!takes) {
            holds_.emplace(key, Hold{running->sequence});
        }
    }
    if (takes) {
        claim.push_back({key, sequence, failures});
    }
    skip_to(sequence + 1);
    return takes;
}

void Scanner::release_holds(const Claim& claim) {
    for (const Taken& taken : claim) {
        if (const auto found = holds_.find(taken.key); found != holds_.end()) {
            found->second.from = std::min(taken.sequence + 1, found->second.lost_from);
            found->second.failures = 0;
            make_ready(found->second);
        }
    }
    skip_to(position_);
}

void Scanner::give_back(const Claim& claim) {
    end(claim);
    for (const Taken& taken : claim) {
        make_ready(holds_.try_emplace(std::string{taken.key}, Hold{taken.sequence}).first->second);
    }
    skip_to(position_);
}

void Scanner::postpone(const Claim& claim, Instant time, bool failed) {
    Hold& hold = stop_at(claim, State::waiting);
    hold.failures += failed ? 1 : 0;
    hold.until = time;
    wake_at_ = std::min(wake_at_, time);
}

void Scanner::halt(const Claim& claim, std::string reason) {
    Hold& hold = stop_at(claim, State::halted);
    ++hold.failures;
    hold.reason = std::move(reason);
}

Scanner::Hold& Scanner::stop_at(const Claim& claim, State state) {
    end(claim);
    const Taken& taken = claim.front();
    Hold& hold = holds_[std::string{taken.key}];
    return hold = {std::min(taken.sequence, hold.lost_from), state, taken.failures};
}

void Scanner::wake(Instant now) {
    if (now < wake_at_) {
        return;
    }
    wake_at_ = Instant::max();
    for (auto& [key, hold] : holds_) {
        if (hold.state == State::waiting && hold.until <= now) {
            make_ready(hold);
        } else if (hold.state == State::waiting) {
            wake_at_ = std::min(wake_at_, hold.until);
        }
    }
    skip_to(position_);
}

void Scanner::resume(std::optional<std::string_view> key) {
    for (auto& [held_key, hold] : holds_) {
        if (hold.state == State::halted && key.value_or(held_key) == held_key) {
            hold = {hold.from};
            make_ready(hold);
        }
    }
    skip_to(position_);
}

void Scanner::fork(std::uint64_t sequence) {
    seen_ = std::min(seen_, sequence);
    for (const Claim* claim : running_) {
        for (const Taken& taken : *claim) {
            holds_.try_emplace(std::string{taken.key}, Hold{taken.sequence});
        }
    }
    for (auto& [key, hold] : holds_) {
        if (hold.state == State::running) {
            hold.lost_from = std::min(hold.lost_from, seen_);
            hold.from = std::min(hold.from, seen_);
        } else if (hold.from >= seen_) {
            hold = {seen_, hold.state};
            make_ready(hold);
        }
    }
    skip_to(std::min(position_, seen_));
}

void Scanner::make_ready(Hold& hold) {
    ready_ += hold.state == State::ready ? 0 : 1;
    hold.state = State::ready;
    position_ = std::min(position_, hold.from);
}

void Scanner::dissolve_ready() {
    std::erase_if(holds_, [](const auto& entry) { return entry.second.state == State::ready; });
    ready_ = 0;
}

const Scanner::Taken* Scanner::find_running(std::string_view key) const noexcept {
    for (const Claim* claim : running_) {
        if (const auto found = std::ranges::find(*claim, key, &Taken::key); found != claim->end()) {
            return &*found;
        }
    }
    return nullptr;
}

Cursor Scanner::cursor() const {
    std::map<std::string_view, Cursor::Held> held;
    for (const auto& [key, hold] : holds_) {
        const std::uint64_t from = hold.state == State::ready ? std::max(hold.from, position_) : hold.from;
        held[key] = {key, from, hold.failures, hold.state == State::halted, hold.reason};
    }
    for (const Claim* claim : running_) {
        for (const Taken& taken : *claim) {
            held.try_emplace(taken.key, Cursor::Held{std::string{taken.key}, taken.sequence});
        }
    }
    Cursor cursor{.seen = seen_};
    for (auto& entry : held) {
        cursor.held.push_back(std::move(entry.second));
    }
    return cursor;
}

}  // namespace millrace::streams
