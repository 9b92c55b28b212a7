#pragma once

#include <string_view>

namespace millrace::detail {

/// Whether dotted `key` matches `pattern`, in which the word `*` stands for one word and `#` for any number.
[[nodiscard]] bool topic_matches(std::string_view pattern, std::string_view key);

}  // namespace millrace::detail
