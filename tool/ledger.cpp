#include "ledger.hpp"

#include <fmt/format.h>

#include <millrace/errors.hpp>
#include <stdexcept>

#include "text.hpp"

namespace millrace::tool {

void Ledger::collect() {
    while (!pending_.empty() && pending_.front().confirm.ready()) {
        collect_oldest();
    }
}

void Ledger::collect_all() {
    while (!pending_.empty()) {
        collect_oldest();
    }
}

void Ledger::collect_oldest() {
    const auto& [line, confirm] = pending_.front();
    try {
        confirm.wait();
        ++(failure_ && failure_->line < line ? confirmed_after_failure_ : confirmed_);
    } catch (const OutcomeUnknown& error) {
        ++unknown_;
        fail(line, error.what());
    } catch (const Error& error) {
        fail(line, error.what());
    }
    pending_.pop_front();
}

void Ledger::fail(std::uint64_t line, std::string cause) {
    if (!failure_ || line < failure_->line) {
        failure_ = {.line = line, .cause = std::move(cause)};
    }
}

void Ledger::throw_if_failed() const {
    if (!failure_) {
        return;
    }
    std::string message = fmt::format("{}; {} confirmed, resume from line {}", failure_->cause,
                                      counted(confirmed_, "line"), failure_->line);
    if (confirmed_after_failure_ > 0) {
        message += fmt::format("; that repeats {} confirmed after it", counted(confirmed_after_failure_, "line"));
    }
    if (unknown_ > 0) {
        message += fmt::format("; that may repeat {} whose outcome is unknown", counted(unknown_, "line"));
    }
    throw std::runtime_error{message};
}

}  // namespace millrace::tool
