#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace millrace::streams {

struct KeyHash {
    using is_transparent = void;

    std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>{}(key); }
};

/// Looked up by a view, with no copy. Its values stay where they are.
template <class Value>
using KeyMap = std::unordered_map<std::string, Value, KeyHash, std::equal_to<>>;

}  // namespace millrace::streams
