#include "connection.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <millrace/adapter/url.hpp>
#include <stdexcept>

#include "console.hpp"

namespace millrace::tool {

Bus connect(const std::string& url, const PublishLimits& limits) {
    return Bus::connect(url, {.publishing = limits, .on_notice = [](const Notice& notice) { report(notice.text); }});
}

Bus connect_to_existing(const std::string& url) {
    Url parts{url};
    if (parts.scheme() == "sqlite" && !parts.path().empty() && !std::filesystem::exists(parts.path())) {
        throw std::runtime_error{
            fmt::format("there is no database at {}; name one with --url or MILLRACE_URL", parts.path())};
    }
    if (parts.scheme() == "memory" || parts.take("schema")) {
        return connect(url);
    }
    return connect(fmt::format("{}{}schema=verify", url, url.find('?') == std::string::npos ? '?' : '&'));
}

QueueStats existing_queue(const Bus& bus, const std::string& name) {
    auto stats = bus.stats(name);
    if (!stats) {
        throw std::runtime_error{fmt::format("there is no queue named '{}'; `millrace stats` lists them", name)};
    }
    return std::move(*stats);
}

}  // namespace millrace::tool
