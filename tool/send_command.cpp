#include <fmt/format.h>

#include <algorithm>
#include <millrace/errors.hpp>

#include "command.hpp"
#include "send_input.hpp"

namespace millrace::tool {
namespace {

class Send final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("QUEUE", queue_, "The queue, which is created if need be");
        arguments.text("--key", "KEY", envelope_.key, "The key of every message; an ordered queue needs one");
        arguments.duration("--delay", envelope_.delay, "Deliver no sooner than this from now");
        options_.declare(arguments);
        arguments.example("millrace send orders < orders.jsonl");
    }

    void run(const std::string& url) override {
        send_input(url, options_, [this](const Bus& bus) { return open(bus); }, envelope_).close();
    }

private:
    /// Listing the providers is slow, so it is done only for a name that was refused as a plain queue's.
    Publisher<std::string_view> open(const Bus& bus) const {
        try {
            // NOLINTNEXTLINE(cppcoreguidelines-slicing): a Publisher is a whole handle by itself
            return bus.queue<std::string_view>(queue_);
        } catch (const UsageError&) {
            const auto is_it = [this](const ProviderStats& each) { return each.ordered_queue && each.name == queue_; };
            if (std::ranges::none_of(bus.provider_stats(), is_it)) {
                throw;
            }
        }
        if (envelope_.key.empty() || envelope_.delay != Duration::zero()) {
            throw UsageError{fmt::format("'{}' is an ordered queue: it needs --key, and takes no --delay", queue_)};
        }
        // NOLINTNEXTLINE(cppcoreguidelines-slicing): a Publisher is a whole handle by itself
        return bus.ordered_queue<std::string_view>(queue_);
    }

    std::string queue_;
    PublishOptions envelope_;
    SendOptions options_;
};

const Registration<Send> registration{"send", "Publish each line of standard input, or one file, to a queue"};

}  // namespace
}  // namespace millrace::tool
