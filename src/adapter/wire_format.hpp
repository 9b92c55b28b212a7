#pragma once

// The bytes that a SimpleQueue carries: a frame of one message, or what a DataAdapter makes of it.

#include <millrace/adapter/simple_queue.hpp>

namespace millrace::detail {

/// One wire message for each of the frame's. Throws Refused if one is too large for the back end.
[[nodiscard]] std::vector<std::string> to_wire(const SimpleQueueOptions& options, std::string_view queue,
                                               const Frame& frame);

/// Bytes that cannot be decoded make a delivery that is unfit.
[[nodiscard]] Delivery from_wire(const SimpleQueueOptions& options, const SimpleQueue::Received& message);

/// The largest body that leaves room for an envelope.
[[nodiscard]] std::size_t largest_body(const SimpleQueueOptions& options) noexcept;

}  // namespace millrace::detail
