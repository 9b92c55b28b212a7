#include "command.hpp"
#include "connection.hpp"
#include "printer.hpp"
#include "signals.hpp"
#include "watch.hpp"

namespace millrace::tool {
namespace {

using Line = Message<std::string_view>;

class Receive final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("QUEUE", queue_, "The queue, which is created if need be");
        arguments.count("--count", options_.limit, "Exit after this many messages");
        watch_.declare(arguments);
        arguments.duration("--lease", options_.lease,
                           "If this process dies, others take its messages after this long; default: 30s");
        arguments.example("millrace receive orders --idle 2s > orders.jsonl");
    }

    void run(const std::string& url) override {
        Bus bus = connect(url);
        const auto queue = bus.queue<std::string_view>(queue_);
        catch_interruptions();
        Consumer consumer = queue.consume_batch(
            [&](std::span<const Line> batch, const std::stop_token& stop) {
                return printer_.print(batch, stop, [](const Line& line) { return line.body(); });
            },
            options_);
        const Ending ending = watch(consumer, watch_, [this] { return printer_.finished(); });
        drain(consumer);
        accept_written(queue);
        if (ending == Ending::idle) {
            report_leftovers(queue.stats());
        }
        bus.close();
        printer_.throw_if_failed("; what was not written stays in the queue");
    }

private:
    /// A batch has one verdict, so one that was cut short went back whole, to the front of the queue. This takes its
    /// written part again and accepts it. If another receiver gets there first, those lines repeat.
    void accept_written(const Queue<std::string_view>& queue) const {
        const std::span<const RawMessage> written = printer_.written();
        if (written.empty()) {
            return;
        }
        Consumer consumer = queue.consume(
            [next = written.begin(), end = written.end()](const Line& line) mutable {
                if (next == end || line.id() != next->id() || line.body() != next->body()) {
                    return Ack::release();
                }
                ++next;
                return Ack::accept();
            },
            {.lease = options_.lease, .limit = written.size()});
        consumer.wait_for(std::chrono::seconds{2});
        drain(consumer);
    }

    std::string queue_;
    ConsumeOptions options_;
    WatchOptions watch_;
    Printer<RawMessage> printer_;
};

const Registration<Receive> registration{"receive", "Take messages from a queue and print them, one a line"};

}  // namespace
}  // namespace millrace::tool
