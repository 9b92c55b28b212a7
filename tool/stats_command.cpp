#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "json_output.hpp"
#include "stream_text.hpp"
#include "table.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

std::string table_of(std::span<const QueueStats> queues) {
    std::vector<Row> rows{{"QUEUE", "READY", "IN FLIGHT", "SCHEDULED", "DROPPED", "WORKERS", "SIZE", "OLDEST"}};
    for (const QueueStats& queue : queues) {
        rows.push_back({printable(queue.name), std::to_string(queue.ready), std::to_string(queue.in_flight),
                        std::to_string(queue.scheduled), std::to_string(queue.dropped), std::to_string(queue.workers),
                        format_size(queue.bytes), format_age(queue.oldest_age)});
    }
    return format_table(rows);
}

std::string tables_of(std::span<const QueueStats> queues, std::span<const ProviderStats> providers,
                      std::span<const Problem> problems) {
    std::string text = queues.empty() && !providers.empty() ? "" : table_of(queues);
    for (const std::string& part : {provider_table(providers), partition_table(providers), problem_lines(problems)}) {
        text += (text.empty() || part.empty() ? "" : "\n") + part;
    }
    return text;
}

class Stats final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.text("NAME", "", name_, "Show only this queue or provider");
        arguments.flag("--json", json_, "Print JSON");
    }

    void run(const std::string& url) override {
        const Bus bus = connect_to_existing(url);
        std::vector<ProviderStats> providers = bus.provider_stats();
        std::vector<Problem> problems = bus.health();
        std::vector<QueueStats> queues;
        if (name_) {
            std::erase_if(providers, [this](const ProviderStats& each) { return each.name != *name_; });
            std::erase_if(problems,
                          [this](const Problem& each) { return !each.provider.empty() && each.provider != *name_; });
            if (providers.empty() || bus.stats(*name_)) {
                queues.push_back(existing_queue(bus, *name_));
            }
        } else {
            queues = bus.stats();
        }
        print(json_ ? json_line(queues, providers, problems) : tables_of(queues, providers, problems));
    }

private:
    std::optional<std::string> name_;
    bool json_ = false;
};

const Registration<Stats> registration{"stats",
                                       "Show what each queue and provider holds, who reads it, and what is wrong"};

}  // namespace
}  // namespace millrace::tool
