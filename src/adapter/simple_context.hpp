#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <millrace/adapter/simple_queue.hpp>
#include <mutex>

namespace millrace::detail {

/// What the transport over a SimpleQueue shares with its receivers.
class SimpleContext {
public:
    /// Tells one receiver what this process has done to its queue.
    struct Bell {
        std::function<void()> wake;
        std::atomic<bool> sent{false};
        std::atomic<bool> returned{false};
        std::atomic<bool> deferred{false};
    };

    SimpleContext(std::shared_ptr<SimpleQueue> its_queue, Services its_services, SimpleQueueOptions its_options)
        : queue{std::move(its_queue)}, services{std::move(its_services)}, options{std::move(its_options)} {}

    /// Sends the messages from number `sent` on, in batches. After a failure, `sent` says where to go on.
    void send(std::string_view name, std::span<const std::string> messages, std::size_t& sent, Instant deadline);

    /// The bell rings for as long as it lives.
    void watch(const std::string& name, const std::shared_ptr<Bell>& bell);
    void ring(std::string_view name, std::atomic<bool> Bell::* news);

    const std::shared_ptr<SimpleQueue> queue;
    const Services services;
    const SimpleQueueOptions options;

private:
    std::mutex mutex_;
    std::multimap<std::string, std::weak_ptr<Bell>, std::less<>> bells_;
};

}  // namespace millrace::detail
