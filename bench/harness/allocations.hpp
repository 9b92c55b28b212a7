#pragma once

#include <cstdint>

namespace bench {

/// How often any thread has called operator new, which this program replaces.
[[nodiscard]] std::uint64_t allocations_so_far();

}  // namespace bench
