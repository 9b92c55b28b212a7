#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "harness/checklist.hpp"

namespace bench {

struct Pace {
    std::size_t messages;
    std::chrono::microseconds interval;
};

/// The receiving process's half of a latency run.
class Arrivals {
public:
    /// `arguments` are those of a probe that measure_latencies started.
    explicit Arrivals(std::span<const std::string> arguments);

    [[nodiscard]] const std::string& url() const { return url_; }
    [[nodiscard]] bool complete() const { return checklist_.count() >= times_.size(); }

    /// Lets the sender begin.
    static void announce_ready();

    void record(std::string_view body);
    void wait() const { checklist_.wait_for(times_.size(), Seconds{0.25}); }

    /// Verifies the deliveries, and passes their times to the sender.
    void report() const;

private:
    Checklist checklist_;
    std::string url_;
    std::vector<double> times_;
};

/// Starts the probe `receiver` in another process, and calls `send` at a steady pace. Returns, for each message,
/// the microseconds from that call to its arrival.
[[nodiscard]] std::vector<double> measure_latencies(const std::string& receiver, const std::string& url, Pace pace,
                                                    const std::function<void(std::string_view body)>& send);

/// The same from publish_async to a Millrace handler.
[[nodiscard]] std::vector<double> millrace_latencies(const std::string& url, Pace pace);

}  // namespace bench
