#pragma once

#include <map>
#include <memory>
#include <millrace/adapter/simple_queue.hpp>
#include <mutex>

namespace millrace::detail {

/// What the transport over a SimpleQueue shares with its receivers.
class SimpleContext {
public:
    SimpleContext(std::shared_ptr<SimpleQueue> its_queue, Services its_services, SimpleQueueOptions its_options)
        : queue{std::move(its_queue)}, services{std::move(its_services)}, options{std::move(its_options)} {}

    /// Throws Refused if a message is too large for the back end.
    [[nodiscard]] std::vector<std::string> encode(const Frame& frame) const;

    /// Bytes that cannot be decoded make a delivery that is unfit.
    [[nodiscard]] Delivery decode(const SimpleQueue::Received& message) const;

    /// In batches. A failure after the first is OutcomeUnknown.
    void send(std::string_view name, std::span<const std::string> messages, Instant deadline);

    /// Calls `wake` after each send to the queue from this process, for as long as it lives.
    void watch(const std::string& name, const std::shared_ptr<std::function<void()>>& wake);
    void ring(std::string_view name);

    const std::shared_ptr<SimpleQueue> queue;
    const Services services;
    const SimpleQueueOptions options;

private:
    std::mutex mutex_;
    std::multimap<std::string, std::weak_ptr<std::function<void()>>, std::less<>> watchers_;
};

}  // namespace millrace::detail
