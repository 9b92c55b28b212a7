#include "harness/latency.hpp"

#include <thread>
#include <utility>

#include "harness/checked_queue.hpp"
#include "harness/child.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

/// Linux has one monotonic clock for all processes.
double microseconds_now() { return std::chrono::duration<double, std::micro>{Clock::now().time_since_epoch()}.count(); }

void receive(std::span<const std::string> arguments) {
    Arrivals arrivals{arguments};
    const auto bus = millrace::Bus::connect(arrivals.url());
    auto consumer =
        bus.queue<std::string_view>(queue_name).consume([&](const millrace::Message<std::string_view>& message) {
            arrivals.record(message.payload());
        });
    Arrivals::announce_ready();
    arrivals.wait();
    drain(consumer);
    arrivals.report();
}

const Registration receiver_probe{"millrace-receiver", receive};

}  // namespace

Arrivals::Arrivals(std::span<const std::string> arguments) : url_{arguments[0]}, times_(std::stoul(arguments[1])) {}

void Arrivals::announce_ready() { tell_parent(0); }

void Arrivals::record(std::string_view body) {
    times_.at(Payloads::sequence_of(body)) = microseconds_now();
    checklist_.check_off(body);
}

void Arrivals::report() const {
    checklist_.verify(times_.size());
    for (const double time : times_) {
        tell_parent(time);
    }
}

std::vector<double> measure_latencies(const std::string& receiver, const std::string& url, Pace pace,
                                      const std::function<void(std::string_view body)>& send) {
    const Payloads payloads{small_pool};
    Child child{probe_command(receiver, {url, std::to_string(pace.messages)})};
    child.read();

    std::vector<double> times(pace.messages);
    std::string buffer;
    auto due = Clock::now() + std::chrono::milliseconds{200};
    for (std::size_t sequence = 0; sequence < pace.messages; ++sequence, due += pace.interval) {
        const std::string_view body = payloads.body(sequence, buffer);
        std::this_thread::sleep_until(due);
        times[sequence] = microseconds_now();
        send(body);
    }
    for (double& time : times) {
        time = child.read() - time;
    }
    child.finish();
    return times;
}

std::vector<double> millrace_latencies(const std::string& url, Pace pace) {
    auto bus = millrace::Bus::connect(url);
    const auto queue = bus.queue<std::string_view>(queue_name);
    // Waiting for the first confirm shows why publishing fails, where the receiver could only time out.
    bool first = true;
    auto latencies = measure_latencies("millrace-receiver", url, pace, [&](std::string_view body) {
        const millrace::Confirm confirm = queue.publish_async(body);
        if (std::exchange(first, false)) {
            confirm.wait();
        }
    });
    bus.close();
    return latencies;
}

}  // namespace bench
