#pragma once

#include <millrace/subscription.hpp>
#include <string>
#include <string_view>

#include "runtime/topic.hpp"

namespace millrace::streams {

/// Throws UsageError.
void validate_namespace(std::string_view ns);
void validate(const Selector& selector);

/// Whether the selector takes the stream whose stored key is `key`. It looks at nothing else of an event.
[[nodiscard]] inline bool selects(const Selector& selector, std::string_view key) {
    const std::string& text = selector.text;
    switch (selector.kind) {
        case Selector::Kind::stream:
            return key == text;
        case Selector::Kind::ns:
            return key.size() > text.size() && key[text.size()] == '/' && key.starts_with(text);
        case Selector::Kind::pattern:
            return detail::topic_matches(text, key.substr(0, key.find('/')));
        case Selector::Kind::all:
            break;
    }
    return true;
}

}  // namespace millrace::streams
