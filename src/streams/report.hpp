#pragma once

#include <millrace/stream_stats.hpp>
#include <vector>

#include "streams/cursor.hpp"
#include "streams/site.hpp"

namespace millrace::streams {

[[nodiscard]] ProviderStats describe(const Site& site, Instant deadline);

void add_halted(const Cursor& cursor, const std::string& domain, std::vector<Halted>& into);

void add_problems(const ProviderStats& provider, Duration abandoned_after, std::vector<Problem>& into);

/// The fault and the halts alone.
void add_problems(const std::string& provider, const std::string& subscription, const std::string& fault,
                  const std::vector<Halted>& halted, std::vector<Problem>& into);

}  // namespace millrace::streams
