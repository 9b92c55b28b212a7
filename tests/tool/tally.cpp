#include "tool/tally.hpp"

#include <algorithm>
#include <charconv>

#include "tool/tool_fixture.hpp"

namespace millrace::test {

Tally::Tally(std::string_view input)
    : input_{input}, line_size_{input.find('\n') + 1}, seen_(input.size() / line_size_) {}

void Tally::add(std::string_view output) {
    for (; output.size() >= line_size_; output.remove_prefix(line_size_)) {
        std::size_t number = 0;
        std::from_chars(output.data(), output.data() + line_size_, number);
        const std::size_t index = number - first_line_number;
        if (index >= seen_.size() || !output.starts_with(input_.substr(index * line_size_, line_size_))) {
            ++foreign_;
        } else if (seen_[index]) {
            ++repeated_;
        } else {
            seen_[index] = true;
        }
    }
}

std::size_t Tally::missing() const { return static_cast<std::size_t>(std::count(seen_.begin(), seen_.end(), false)); }

}  // namespace millrace::test
