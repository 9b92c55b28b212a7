#include <fmt/format.h>

#include <millrace/errors.hpp>
#include <random>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "measure.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr std::uint64_t default_messages = 500'000;
constexpr std::uint64_t default_bytes = std::uint64_t{256} << 20U;
constexpr std::uint64_t latency_samples = 200;

/// A queue with a name of its own, removed when this object goes.
class ScratchQueue {
public:
    explicit ScratchQueue(const Bus& bus)
        : bus_{&bus},
          queue_{bus.queue<std::string_view>(fmt::format("millrace.bench.{:08x}", std::random_device{}()))} {}
    ScratchQueue(const ScratchQueue&) = delete;
    ScratchQueue& operator=(const ScratchQueue&) = delete;

    ~ScratchQueue() {
        try {
            bus_->flush();  // A publish that is still under way would create the queue again.
            bus_->delete_queue(queue_.name());
        } catch (const std::exception& error) {
            report("cannot remove " + queue_.name() + ": " + error.what());
        }
    }

    [[nodiscard]] const Queue<std::string_view>& queue() const noexcept { return queue_; }

private:
    const Bus* bus_;
    Queue<std::string_view> queue_;
};

class Bench final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.count("--messages", messages_, "How many messages; default: 500000, or what fits in 256 MiB");
        arguments.count("--size", size_, "Bytes in each; default: 256");
        arguments.example("millrace bench --url postgres://localhost/shop");
    }

    void run(const std::string& url) override {
        const std::size_t max_size = PublishLimits{}.max_message_bytes;
        if (size_ < min_measured_size || size_ > max_size) {
            throw UsageError{fmt::format("--size must be from {} to {}", min_measured_size, max_size)};
        }
        const std::uint64_t messages = messages_ ? *messages_ : std::min(default_messages, default_bytes / size_);
        const Bus bus = connect(url);
        catch_interruptions();
        const ScratchQueue scratch{bus};

        const double seconds = measure_throughput(scratch.queue(), messages, size_).count();
        const double rate = static_cast<double>(messages) / seconds;
        print(fmt::format(
            "throughput  {:.0f} messages/s, {:.1f} MiB/s  (publish to ack; {} of {} in {:.2f}s, all checked off)\n",
            rate, rate * static_cast<double>(size_) / 0x1p20, counted(messages, "message"), format_size(size_),
            seconds));

        const auto latencies = measure_latency(scratch.queue(), std::min(messages, latency_samples), size_);
        const auto percentile_ms = [&latencies](std::size_t percent) {
            return latencies[(latencies.size() - 1) * percent / 100].count() * 1000;
        };
        print(fmt::format("latency     p50 {:.2f}ms, p99 {:.2f}ms  (publish to handler; {}, one at a time)\n",
                          percentile_ms(50), percentile_ms(99), counted(latencies.size(), "message")));
    }

private:
    std::optional<std::uint32_t> messages_;
    std::size_t size_ = 256;
};

const Registration<Bench> registration{"bench", "Measure throughput and latency on a scratch queue"};

}  // namespace
}  // namespace millrace::tool
