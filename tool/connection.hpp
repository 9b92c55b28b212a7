#pragma once

#include <millrace/bus.hpp>
#include <string>

namespace millrace::tool {

/// Connects, with the bus's notices going to standard error.
Bus connect(const std::string& url, const PublishLimits& limits = {});

/// As connect(), for a command that only looks: it creates no file and installs no schema.
Bus connect_to_existing(const std::string& url);

/// Throws if there is no such queue.
[[nodiscard]] QueueStats existing_queue(const Bus& bus, const std::string& name);

}  // namespace millrace::tool
