#pragma once

namespace bench {

/// Unlike getrusage, this does not count what the parent held when it started this process.
[[nodiscard]] double peak_resident_mib();

}  // namespace bench
