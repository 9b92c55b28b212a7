#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace millrace::tool {

/// Writes batches of lines to standard output, and knows how many got there whole.
class LineWriter {
public:
    /// Asked while the output is not ready for more, with whether a line is half written.
    using GiveUp = std::function<bool(bool mid_line)>;

    struct Result {
        std::size_t lines = 0;    ///< how many of the first lines were written whole
        std::error_code error{};  ///< why not all were; none if it was told to give up
    };

    LineWriter();

    void add(std::string_view line) {
        bytes_.append(line).push_back('\n');
        line_ends_.push_back(bytes_.size());
    }

    /// Writes the lines added since the last call. Other processes that use this class wait their turn.
    [[nodiscard]] Result flush(const GiveUp& give_up);

private:
    [[nodiscard]] Result write(const GiveUp& give_up) const;
    [[nodiscard]] Result after_failure(std::size_t written, std::error_code error) const;
    [[nodiscard]] std::size_t next_write_size(std::size_t written) const;
    [[nodiscard]] std::size_t lines_within(std::size_t size) const;
    [[nodiscard]] std::size_t whole_line_bytes_within(std::size_t size) const;

    bool is_file_ = false;
    bool is_pipe_ = false;
    std::string bytes_;
    std::vector<std::size_t> line_ends_;
};

}  // namespace millrace::tool
