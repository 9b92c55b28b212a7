#pragma once

#include <source_location>

namespace millrace::detail {

[[noreturn]] void fail_check(const char* what, std::source_location where);

/// Stops the process on a broken invariant, in every build: going on could lose messages.
inline void check(bool holds, const char* what, std::source_location where = std::source_location::current()) {
    if (!holds) [[unlikely]] {
        fail_check(what, where);
    }
}

}  // namespace millrace::detail
