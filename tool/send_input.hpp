#pragma once

#include <functional>
#include <millrace/bus.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "arguments.hpp"

namespace millrace::tool {

/// What a command that sends reads, and how long it waits.
struct SendOptions {
    std::optional<std::string> file;
    PublishLimits limits;

    void declare(Arguments& arguments);
};

using OpenDestination = std::function<Publisher<std::string_view>(const Bus&)>;

/// Connects, publishes the file or each line of standard input, and returns the bus once all is confirmed.
Bus send_input(const std::string& url, const SendOptions& options, const OpenDestination& open,
               PublishOptions envelope = {});

}  // namespace millrace::tool
