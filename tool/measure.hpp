#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <millrace/queue.hpp>
#include <vector>

namespace millrace::tool {

using Seconds = std::chrono::duration<double>;

/// A measured message begins with its number.
inline constexpr std::size_t min_measured_size = sizeof(std::uint64_t);

// Both need an empty queue, and throw unless every message arrives once and unchanged.

/// The time from the first of `count` asynchronous publishes until the last ack is durable.
[[nodiscard]] Seconds measure_throughput(const Queue<std::string_view>& queue, std::uint64_t count, std::size_t size);

/// For `count` messages, each alone in the queue: the time from its publish until its handler runs. Sorted.
[[nodiscard]] std::vector<Seconds> measure_latency(const Queue<std::string_view>& queue, std::uint64_t count,
                                                   std::size_t size);

}  // namespace millrace::tool
