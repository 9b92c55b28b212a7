#include "measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <random>
#include <stdexcept>

#include "signals.hpp"
#include "text.hpp"
#include "watch.hpp"

namespace millrace::tool {
namespace {

using Clock = std::chrono::steady_clock;
using Sample = Message<std::string_view>;

constexpr Duration stall_limit = std::chrono::seconds{30};

/// Makes numbered bodies and checks them off. One thread may make while another checks.
class Checklist {
public:
    Checklist(std::uint64_t count, std::size_t size) : size_{size}, seen_(count) {
        std::mt19937_64 random{std::random_device{}()};
        while (noise_.size() < noise_starts + size) {
            noise_ += fmt::format("{:016x}", random());
        }
    }

    /// Valid until the next call.
    std::string_view make(std::uint64_t number) {
        body_.resize(sizeof number);
        std::memcpy(body_.data(), &number, sizeof number);
        return body_.append(filling(number));
    }

    void check_off(std::string_view body) {
        std::uint64_t number = seen_.size();
        if (body.size() == size_) {
            std::memcpy(&number, body.data(), sizeof number);
        }
        if (number < seen_.size() && !seen_[number] && body.substr(sizeof number) == filling(number)) {
            seen_[number] = true;
        }
    }

    void expect_complete() const {
        if (const auto missing = static_cast<std::uint64_t>(std::count(seen_.begin(), seen_.end(), false));
            missing > 0) {
            throw std::runtime_error{counted(missing, "message") + " did not arrive once and unchanged"};
        }
    }

private:
    /// Far more than a compressor looks back, so that bodies do not flatter it by repeating.
    static constexpr std::size_t noise_starts = 4'000'037;

    [[nodiscard]] std::string_view filling(std::uint64_t number) const {
        return std::string_view{noise_}.substr(number * size_ % noise_starts, size_ - sizeof number);
    }

    std::size_t size_;
    std::string noise_;
    std::string body_;
    std::vector<bool> seen_;
};

void throw_if_interrupted() {
    if (interrupted()) {
        throw std::runtime_error{"interrupted"};
    }
}

void finish(Consumer& consumer) {
    watch(consumer, {.idle = stall_limit, .max_outage = stall_limit}, [] { return false; });
    drain(consumer);
    throw_if_interrupted();
}

}  // namespace

Seconds measure_throughput(const Queue<std::string_view>& queue, std::uint64_t count, std::size_t size) {
    Checklist checklist{count, size};
    Consumer consumer =
        queue.consume([&checklist](const Sample& sample) { checklist.check_off(sample.payload()); }, {.limit = count});
    const Instant start = Clock::now();
    for (std::uint64_t number = 0; number + 1 < count; ++number) {
        throw_if_interrupted();
        queue.publish_async(checklist.make(number)).detach();
    }
    queue.publish(checklist.make(count - 1));
    finish(consumer);
    const Seconds elapsed = Clock::now() - start;
    checklist.expect_complete();
    return elapsed;
}

std::vector<Seconds> measure_latency(const Queue<std::string_view>& queue, std::uint64_t count, std::size_t size) {
    Checklist checklist{count, size};
    std::vector<std::promise<Instant>> arrivals(count);
    Consumer consumer = queue.consume(
        [&checklist, next = arrivals.begin()](const Sample& sample) mutable {
            (next++)->set_value(Clock::now());
            checklist.check_off(sample.payload());
        },
        {.limit = count});
    std::vector<Seconds> latencies;
    for (std::uint64_t number = 0; number < count; ++number) {
        throw_if_interrupted();
        std::future<Instant> arrival = arrivals[number].get_future();
        const std::string_view body = checklist.make(number);
        const Instant start = Clock::now();
        queue.publish(body);
        if (arrival.wait_for(stall_limit) != std::future_status::ready) {
            throw std::runtime_error{"a confirmed message did not arrive within " + format_duration(stall_limit)};
        }
        latencies.emplace_back(arrival.get() - start);
    }
    finish(consumer);
    checklist.expect_complete();
    std::ranges::sort(latencies);
    return latencies;
}

}  // namespace millrace::tool
