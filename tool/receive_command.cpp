#include <atomic>
#include <stdexcept>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "line_writer.hpp"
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
        LineWriter writer;
        Consumer consumer = queue.consume_batch(
            [&](std::span<const Line> batch, const std::stop_token& stop) { return write(writer, batch, stop); },
            options_);
        const Ending ending = watch(consumer, watch_, [this] { return cut_short_ || output_closed(); });
        drain(consumer);
        accept_written(queue);
        if (ending == Ending::idle) {
            report_leftovers(queue.stats());
        }
        bus.close();
        if (error_) {
            throw std::runtime_error{"cannot write to standard output: " + error_.message() +
                                     "; what was not written stays in the queue"};
        }
    }

private:
    Ack write(LineWriter& writer, std::span<const Line> batch, const std::stop_token& stop) {
        if (cut_short_) {
            return Ack::release();
        }
        for (const Line& line : batch) {
            writer.add(line.payload());
        }
        const auto [lines, error] =
            writer.flush([&stop](bool mid_line) { return stop.stop_requested() || (interrupted() && !mid_line); });
        if (lines == batch.size()) {
            return Ack::accept();
        }
        if (error || interrupted()) {
            written_.assign(batch.begin(), batch.begin() + static_cast<std::ptrdiff_t>(lines));
            error_ = error;
            cut_short_ = true;
        }
        return Ack::release();
    }

    /// A batch has one verdict, so one that was cut short went back whole, to the front of the queue. This takes its
    /// written part again and accepts it. If another receiver gets there first, those lines repeat.
    void accept_written(const Queue<std::string_view>& queue) const {
        if (written_.empty()) {
            return;
        }
        Consumer consumer = queue.consume(
            [next = written_.begin(), end = written_.end()](const Line& line) mutable {
                if (next == end || line.id() != next->id() || line.body() != next->body()) {
                    return Ack::release();
                }
                ++next;
                return Ack::accept();
            },
            {.lease = options_.lease, .limit = written_.size()});
        consumer.wait_for(std::chrono::seconds{2});
        drain(consumer);
    }

    std::string queue_;
    ConsumeOptions options_;
    WatchOptions watch_;

    std::atomic<bool> cut_short_{false};
    std::vector<RawMessage> written_;  ///< of the batch that was cut short
    std::error_code error_;
};

const Registration<Receive> registration{"receive", "Take messages from a queue and print them, one a line"};

}  // namespace
}  // namespace millrace::tool
