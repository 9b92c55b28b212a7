#include <fmt/format.h>
#include <unistd.h>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "json_output.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

std::string plain_line(const RawMessage& message, bool on_terminal) {
    std::string line = on_terminal ? printable(message.body()) : std::string{message.body()};
    if (!message.source().empty() || !message.reason().empty()) {
        line += fmt::format("\tsource={} attempts={} reason={}", printable(message.source()), message.attempt(),
                            printable(message.reason()));
    }
    return line + '\n';
}

class Peek final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("QUEUE", queue_, "The queue");
        arguments.count("--count", count_, "The most messages to show; default: 10");
        arguments.flag("--json", json_, "Print one JSON object a line, with the whole envelope");
        arguments.example("millrace peek orders.dlq");
    }

    void run(const std::string& url) override {
        const Bus bus = connect_to_existing(url);
        const QueueStats stats = existing_queue(bus, queue_);
        const bool on_terminal = ::isatty(STDOUT_FILENO) == 1;
        const std::vector<RawMessage> messages = bus.queue<Bytes>(queue_).peek(count_);
        for (const RawMessage& message : messages) {
            print(json_ ? json_line(message) : plain_line(message, on_terminal));
        }
        if (const auto total = stats.ready + stats.in_flight + stats.scheduled;
            on_terminal && total > messages.size()) {
            report(fmt::format("showing {} of {}", messages.size(), counted(total, "message")));
        }
    }

private:
    std::string queue_;
    std::uint32_t count_ = 10;
    bool json_ = false;
};

const Registration<Peek> registration{"peek", "Show a queue's oldest messages without taking them"};

}  // namespace
}  // namespace millrace::tool
