#include "harness/checked_queue.hpp"

#include <algorithm>
#include <future>
#include <stdexcept>

#include "harness/scratch.hpp"

namespace bench {

CheckedQueue::CheckedQueue(const std::string& url, const Payloads& payloads)
    : payloads_{payloads}, bus_{millrace::Bus::connect(url)}, queue_{bus_.queue<std::string_view>(queue_name)} {}

void CheckedQueue::start_consumer() {
    consumer_ = queue_.consume(
        [this](const millrace::Message<std::string_view>& message) { checklist_.check_off(message.payload()); });
}

void CheckedQueue::publish_async(std::uint64_t count) {
    for (const std::uint64_t end = sent_ + count; sent_ < end; ++sent_) {
        queue_.publish_async(payloads_.body(sent_, buffer_)).detach();
    }
}

void CheckedQueue::publish_blocking(int threads, Seconds run_time) {
    const auto deadline = Clock::now() + run_time;
    std::atomic<std::uint64_t> next{sent_};
    const auto publish = [&] {
        std::string buffer;
        while (Clock::now() < deadline) {
            queue_.publish(payloads_.body(next++, buffer));
        }
    };
    std::vector<std::future<void>> publishers(static_cast<std::size_t>(threads));
    std::ranges::generate(publishers, [&] { return std::async(std::launch::async, publish); });
    for (auto& publisher : publishers) {
        publisher.get();
    }
    sent_ = next;
}

void CheckedQueue::finish() {
    flush();
    if (!consumer_) {
        start_consumer();
    }
    checklist_.wait_for(sent_);
    drain(*consumer_);
    checklist_.verify(sent_);
    if (consumer_->stats().accepted != sent_) {
        throw std::runtime_error{"not every message was acknowledged"};
    }
}

void drain(millrace::Consumer& consumer) {
    if (!consumer.drain()) {
        throw std::runtime_error{"the consumer did not drain"};
    }
}

Trial async_trial(const Settings& settings, BackEnd back_end, const Payloads& payloads) {
    return {"Millrace", [&settings, back_end, &payloads](Seconds run_time) {
                const ScratchDatabase database{settings, back_end};
                CheckedQueue queue{database.url(), payloads};
                queue.start_consumer();
                const std::uint64_t between_clock_reads = 1 + 65'536 / payloads.body_bytes();
                const auto start = Clock::now();
                while (Clock::now() < start + run_time) {
                    queue.publish_async(between_clock_reads);
                }
                queue.finish();
                return rate_since(start, queue.sent());
            }};
}

}  // namespace bench
