#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace millrace::test {

/// Checks off what came out against the numbered_lines() that went in.
class Tally {
public:
    /// `input` must outlive this object.
    explicit Tally(std::string_view input);

    /// Counts each whole line. A killed writer may have left part of one at the end.
    void add(std::string_view output);

    [[nodiscard]] std::size_t missing() const;
    [[nodiscard]] std::size_t repeated() const noexcept { return repeated_; }
    [[nodiscard]] std::size_t foreign() const noexcept { return foreign_; }

private:
    std::string_view input_;
    std::size_t line_size_;
    std::vector<bool> seen_;
    std::size_t repeated_ = 0;
    std::size_t foreign_ = 0;
};

}  // namespace millrace::test
