#pragma once

#include <cstdint>
#include <memory>
#include <millrace/adapter/scheduler.hpp>

namespace millrace::detail {

/// The real clock, and pools whose threads start when they are first needed.
[[nodiscard]] std::shared_ptr<Scheduler> make_thread_scheduler(std::uint32_t handler_threads);

}  // namespace millrace::detail
