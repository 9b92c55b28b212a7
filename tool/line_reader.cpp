#include "line_reader.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "posix.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10U;
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

std::string_view without_byte_order_mark(std::string_view line) {
    using namespace std::string_view_literals;
    const bool utf32 = line.starts_with("\xFF\xFE\0\0"sv) || line.starts_with("\0\0\xFE\xFF"sv);
    if (utf32 || line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
        throw std::runtime_error{
            fmt::format("standard input is UTF-{0}: pipe it through `iconv -f UTF-{0} -t UTF-8`", utf32 ? 32 : 16)};
    }
    return line.substr(line.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

}  // namespace

void LineReader::fill() {
    if (wait_for_events(STDIN_FILENO, POLLIN, poll_interval) == 0) {
        return;
    }
    if (start_ > 0) {
        std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
        searched_ -= start_;
        end_ -= start_;
        start_ = 0;
    }
    buffer_.resize(std::max(buffer_.size(), end_ + block_bytes));
    const std::size_t size = read_some(STDIN_FILENO, std::span{buffer_}.subspan(end_, block_bytes), "standard input");
    end_ += size;
    ended_ = size == 0;
}

std::optional<std::string_view> LineReader::next() {
    while (auto line = split()) {
        if (line_number_ == 0) {
            line = without_byte_order_mark(*line);
        }
        if (line->ends_with('\r')) {
            line->remove_suffix(1);
        }
        if (line->size() > max_line_bytes_) {
            refuse_long_line();
        }
        ++line_number_;
        if (line->find_first_not_of(whitespace) != std::string_view::npos) {
            return line;
        }
    }
    if (end_ - start_ >
        utf8_mark.size() + max_line_bytes_ + 1) {  // Too long even with a mark before it and a CR after.
        refuse_long_line();
    }
    return std::nullopt;
}

std::optional<std::string_view> LineReader::split() {
    const std::string_view bytes{buffer_.data(), end_};
    const std::size_t line_end = std::min(bytes.find('\n', searched_), end_);
    if (line_end == end_ && (!ended_ || start_ == end_)) {
        searched_ = end_;
        return std::nullopt;
    }
    const std::string_view line = bytes.substr(start_, line_end - start_);
    start_ = searched_ = std::min(line_end + 1, end_);
    return line;
}

void LineReader::refuse_long_line() const {
    throw std::runtime_error{
        fmt::format("line {} is longer than the limit of {}", line_number_ + 1, format_size(max_line_bytes_))};
}

}  // namespace millrace::tool
