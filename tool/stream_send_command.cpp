#include <fmt/format.h>

#include <millrace/errors.hpp>

#include "command.hpp"
#include "send_input.hpp"

namespace millrace::tool {
namespace {

class StreamSend final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("PROVIDER", provider_, "The provider, which is created if need be");
        arguments.required("STREAM", stream_, "NAMESPACE/KEY");
        options_.declare(arguments);
        arguments.flag("--end", end_, "End the stream once all is sent");
        arguments.text("--fail", "REASON", failure_, "Fail the stream once all is sent");
        arguments.example("millrace stream send telemetry device/pump-7 < readings.jsonl");
    }

    void run(const std::string& url) override {
        if (stream_.find('/') == std::string::npos) {
            throw UsageError{fmt::format("a stream is named NAMESPACE/KEY, not '{}'", stream_)};
        }
        if (end_ && failure_) {
            throw UsageError{"give --end or --fail, not both"};
        }
        std::optional<Stream<std::string_view>> stream;
        Bus bus = send_input(url, options_, [&](const Bus& connected) -> Publisher<std::string_view> {
            // NOLINTNEXTLINE(cppcoreguidelines-slicing): a Publisher is a whole handle by itself
            return stream.emplace(connected.streams<std::string_view>(provider_).stream(StreamId::parse(stream_)));
        });
        if (stream && end_) {
            stream->end();
        } else if (stream && failure_) {
            stream->fail(*failure_);
        }
        bus.close();
    }

private:
    std::string provider_;
    std::string stream_;
    SendOptions options_;
    bool end_ = false;
    std::optional<std::string> failure_;
};

const Registration<StreamSend> registration{"stream send",
                                            "Publish each line of standard input, or one file, to a stream"};

}  // namespace
}  // namespace millrace::tool
