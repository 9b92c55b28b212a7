#pragma once

// Delays for a back end that has none: frames wait in the store, and the queue's receivers send them when due.

#include <functional>
#include <millrace/adapter/driver.hpp>
#include <optional>

namespace millrace::detail {

/// Stores one part of a batch until it is due.
void defer(const Services& services, const SendBatch& batch, std::size_t index, Instant deadline);

/// Calls `send` for some packed frames that are due, and returns how long until the next is. One process at a time
/// claims a frame; if that process dies, another sends the frame a little later.
[[nodiscard]] std::optional<Duration> relay_deferred(const Services& services, std::string_view queue,
                                                     const std::function<void(std::string_view)>& send,
                                                     Instant deadline);

}  // namespace millrace::detail
