#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "json_output.hpp"
#include "table.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

std::string table_of(std::span<const QueueStats> queues) {
    std::vector<Row> rows{{"QUEUE", "READY", "IN FLIGHT", "SCHEDULED", "DROPPED", "WORKERS", "SIZE", "OLDEST"}};
    for (const QueueStats& queue : queues) {
        rows.push_back({printable(queue.name), std::to_string(queue.ready), std::to_string(queue.in_flight),
                        std::to_string(queue.scheduled), std::to_string(queue.dropped), std::to_string(queue.workers),
                        format_size(queue.bytes), queue.oldest_age ? format_duration(*queue.oldest_age) : "-"});
    }
    return format_table(rows);
}

class Stats final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.text("QUEUE", "", queue_, "Show only this queue");
        arguments.flag("--json", json_, "Print JSON");
    }

    void run(const std::string& url) override {
        const Bus bus = connect_to_existing(url);
        const auto queues = queue_ ? std::vector{existing_queue(bus, *queue_)} : bus.stats();
        print(json_ ? json_line(queues) : table_of(queues));
    }

private:
    std::optional<std::string> queue_;
    bool json_ = false;
};

const Registration<Stats> registration{"stats", "Show how many messages each queue holds"};

}  // namespace
}  // namespace millrace::tool
