#include "send_input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <millrace/errors.hpp>
#include <stdexcept>

#include "connection.hpp"
#include "posix.hpp"
#include "send_lines.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

std::string read_body(const std::string& path, std::size_t limit) {
    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    struct stat status{};
    if (file.get() < 0 || ::fstat(file.get(), &status) != 0) {
        throw_errno("cannot read " + path);
    }
    std::string body;
    std::array<char, 65'536> block{};
    // A pipe has no size to go by, so what has been read counts too.
    while (std::max(static_cast<std::size_t>(status.st_size), body.size()) <= limit) {
        const std::size_t size = read_some(file.get(), block, path);
        if (size == 0) {
            return body;
        }
        body.append(block.data(), size);
    }
    throw std::runtime_error{fmt::format("{} is larger than the limit of {}", path, format_size(limit))};
}

}  // namespace

void SendOptions::declare(Arguments& arguments) {
    arguments.text("--file", "FILE", file, "Send this file as one message, byte for byte");
    arguments.duration("--timeout", limits.confirm_timeout, "How long to wait for a confirm; default: 30s");
}

Bus send_input(const std::string& url, const SendOptions& options, const OpenDestination& open,
               PublishOptions envelope) {
    if (options.limits.confirm_timeout <= Duration::zero()) {
        throw UsageError{"--timeout must be more than zero"};
    }
    const std::string body = options.file ? read_body(*options.file, options.limits.max_message_bytes) : "";
    Bus bus = connect(url, options.limits);
    const Publisher<std::string_view> destination = open(bus);
    if (options.file) {
        envelope.content_type = Codec<Bytes>::content_type;
        destination.publish(body, envelope);
        return bus;
    }
    const bool plain = envelope.key.empty() && envelope.delay == Duration::zero();
    send_lines(
        [&](std::string_view line) {
            return plain ? destination.publish_async(line) : destination.publish_async(line, envelope);
        },
        options.limits.max_message_bytes);
    return bus;
}

}  // namespace millrace::tool
