#pragma once

#include <vector>

#include "harness/payloads.hpp"
#include "harness/trials.hpp"

namespace bench {

/// A sweep for each peer whose schema is in the benchmark database.
[[nodiscard]] std::vector<Sweep> postgres_peers(const Settings& settings, const Payloads& payloads,
                                                const std::vector<std::size_t>& batch_sizes);

/// The same for peers that gain from a change to the server's default compression.
[[nodiscard]] std::vector<Sweep> postgres_peers_with_lz4(const Settings& settings, const Payloads& payloads,
                                                         const std::vector<std::size_t>& batch_sizes);

/// A queue on SQLite with a row for each message, over several page sizes.
[[nodiscard]] Sweep sqlite_row_queue(const Settings& settings, const Payloads& payloads, std::size_t batch_size);

}  // namespace bench
