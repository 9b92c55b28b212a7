#pragma once

#include "streams/site.hpp"

namespace millrace::streams {

/// Removes the subscriptions that have expired, and the events that are past their age or over the byte limit.
/// Any number of processes may do this at once. Returns how long until it is worth doing again.
[[nodiscard]] Duration enforce_retention(const Site& site);

}  // namespace millrace::streams
