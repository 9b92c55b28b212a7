#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <millrace/errors.hpp>
#include <stdexcept>

#include "command.hpp"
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

class Send final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("QUEUE", queue_, "The queue, which is created if need be");
        arguments.text("--key", "KEY", options_.key, "The key of every message");
        arguments.duration("--delay", options_.delay, "Deliver no sooner than this from now");
        arguments.text("--file", "FILE", file_, "Send this file as one message, byte for byte");
        arguments.duration("--timeout", limits_.confirm_timeout, "How long to wait for a confirm; default: 30s");
        arguments.example("millrace send orders < orders.jsonl");
    }

    void run(const std::string& url) override {
        if (limits_.confirm_timeout <= Duration::zero()) {
            throw UsageError{"--timeout must be more than zero"};
        }
        if (file_) {
            send_file(url, *file_);
        } else {
            send_standard_input(url);
        }
    }

private:
    void send_file(const std::string& url, const std::string& path) const {
        const std::string body = read_body(path, limits_.max_message_bytes);
        Bus bus = connect(url, limits_);
        bus.queue<Bytes>(queue_).publish(Codec<Bytes>::decode(body), options_);
        bus.close();
    }

    void send_standard_input(const std::string& url) const {
        Bus bus = connect(url, limits_);
        const auto queue = bus.queue<std::string_view>(queue_);
        const bool plain = options_.key.empty() && options_.delay == Duration::zero();
        send_lines(
            [&](std::string_view line) {
                return plain ? queue.publish_async(line) : queue.publish_async(line, options_);
            },
            limits_.max_message_bytes);
        bus.close();
    }

    std::string queue_;
    std::optional<std::string> file_;
    PublishOptions options_;
    PublishLimits limits_;
};

const Registration<Send> registration{"send", "Publish each line of standard input, or one file, to a queue"};

}  // namespace
}  // namespace millrace::tool
