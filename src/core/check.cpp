#include "core/check.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace millrace::detail {

void fail_check(const char* what, std::source_location where) {
    fmt::print(stderr, "millrace: {}:{}: broken invariant: {}\n", where.file_name(), where.line(), what);
    std::abort();
}

}  // namespace millrace::detail
