#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"
#include "harness/scratch.hpp"

namespace bench {
namespace {

constexpr std::uint64_t queue_count = 1000;

using CpuSeconds = std::map<pid_t, double>;

CpuSeconds cpu_of(const std::vector<pid_t>& processes) {
    CpuSeconds used;
    for (const pid_t process : processes) {
        clockid_t clock{};
        timespec time{};
        if (clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0) {
            used[process] = static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
        }
    }
    return used;
}

double percent_of_core(const CpuSeconds& before, Seconds window) {
    double seconds = 0;
    for (const auto& [process, earlier] : before) {
        for (const auto& [same, later] : cpu_of({process})) {
            seconds += later - earlier;
        }
    }
    return 100 * seconds / window.count();
}

/// The server's processes, the background ones too. None if it runs on another machine or in a container.
std::vector<pid_t> server_processes(const Settings& settings) {
    const auto rows = Postgres{settings.url}.execute("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
    std::vector<pid_t> processes;
    for (int row = 0; row < rows.rows(); ++row) {
        const auto process = static_cast<pid_t>(rows.integer(row, 0));
        if (std::string name; std::ifstream{fmt::format("/proc/{}/comm", process)} >> name && name == "postgres") {
            processes.push_back(process);
        }
    }
    return processes;
}

void run(const Settings& settings, BackEnd back_end, Report& report) {
    const ScratchDatabase database{settings, back_end};
    Checklist checklist;
    std::mutex mutex;
    auto bus = millrace::Bus::connect(database.url());
    std::vector<millrace::Queue<std::string_view>> queues;
    std::vector<millrace::Consumer> consumers;
    while (queues.size() < queue_count) {
        queues.push_back(bus.queue<std::string_view>(fmt::format("idle.{}", queues.size())));
        consumers.push_back(queues.back().consume([&](const millrace::Message<std::string_view>& message) {
            const std::scoped_lock lock{mutex};
            checklist.check_off(message.payload());
        }));
    }

    // By default the window is a whole lease, so it takes in whatever is done once in each.
    const Seconds window = settings.run_time * 10;
    std::this_thread::sleep_for(window / 5);
    const CpuSeconds server = back_end == BackEnd::postgres ? cpu_of(server_processes(settings)) : CpuSeconds{};
    const CpuSeconds own = cpu_of({getpid()});
    std::this_thread::sleep_for(window);
    const double own_percent = percent_of_core(own, window);
    const double server_percent = percent_of_core(server, window);

    // A consumer that had died would be cheap too.
    const Payloads payloads{small_pool};
    std::string buffer;
    for (std::uint64_t index = 0; index < queue_count; ++index) {
        queues[index].publish_async(payloads.body(index, buffer)).detach();
    }
    checklist.wait_for(queue_count);
    bus.close();
    checklist.verify(queue_count);

    const std::string label = fmt::format("{}, 1,000 idle queues", name_of(back_end));
    report.add({label, own_percent, "% of a core", {}, Target::under(1)});
    if (!server.empty()) {
        report.add({label + ", with the server", own_percent + server_percent, "% of a core", {}, Target::under(1)});
    }
}

const Registration registration{{.name = "idle",
                                 .summary = "CPU of 1,000 idle queues, each with a consumer",
                                 .position = 80,
                                 .back_ends = {BackEnd::postgres, BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
