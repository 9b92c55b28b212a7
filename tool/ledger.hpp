#pragma once

#include <cstdint>
#include <deque>
#include <millrace/publishing.hpp>
#include <optional>
#include <string>

namespace millrace::tool {

/// Follows the confirms of published lines, to say exactly how far the input got.
class Ledger {
public:
    void add(std::uint64_t line, Confirm confirm) { pending_.push_back({line, std::move(confirm)}); }

    /// Records the outcomes that have come, oldest first, without waiting.
    void collect();

    /// Waits for every outcome.
    void collect_all();

    /// Records why nothing from this line on was published. The failure of an earlier line takes precedence.
    void fail(std::uint64_t line, std::string cause);

    [[nodiscard]] bool failed() const noexcept { return failure_.has_value(); }

    /// How many lines were confirmed before the first failure.
    [[nodiscard]] std::uint64_t confirmed() const noexcept { return confirmed_; }

    /// Throws the first failure, if there was one, saying from which line to resume.
    void throw_if_failed() const;

private:
    struct Pending {
        std::uint64_t line;
        Confirm confirm;
    };

    struct Failure {
        std::uint64_t line;
        std::string cause;
    };

    void collect_oldest();

    std::deque<Pending> pending_;
    std::optional<Failure> failure_;
    std::uint64_t confirmed_ = 0;
    std::uint64_t confirmed_after_failure_ = 0;
    std::uint64_t unknown_ = 0;
};

}  // namespace millrace::tool
