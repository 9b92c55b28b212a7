#pragma once

#include <functional>
#include <map>
#include <millrace/adapter/simple_queue.hpp>
#include <mutex>

namespace millrace::test {

/// A queue service in memory, with visibility leases and receipts that change at each renewal. Override a call to
/// give it a defect.
class FakeQueue : public SimpleQueue {
public:
    void send(std::string_view queue, std::span<const std::string> messages, Instant deadline) override;
    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override;
    void complete(std::string_view queue, std::span<const Received> messages, Instant deadline) override;
    void extend(std::string_view queue, std::span<Received> messages, Duration lease, Instant deadline) override;

    /// While it is not, every call throws Unavailable.
    void set_reachable(bool reachable);

    /// The bytes of a queue's messages, hidden or not.
    [[nodiscard]] std::vector<std::string> contents(std::string_view queue);

private:
    struct Stored {
        std::string bytes;
        std::string receipt{};
        Instant hidden_until = Instant::min();
    };
    using Messages = std::map<std::uint64_t, Stored>;

    Messages& open(std::string_view queue);

    std::mutex mutex_;
    std::map<std::string, Messages> queues_;
    std::uint64_t last_number_ = 0;
    bool reachable_ = true;
};

/// Registers the scheme `fake:`, and gives a service a URL for as long as this object lives.
class FakeService {
public:
    explicit FakeService(SimpleQueueOptions options = {},
                         std::shared_ptr<FakeQueue> queue = std::make_shared<FakeQueue>());
    ~FakeService();
    FakeService(const FakeService&) = delete;
    FakeService& operator=(const FakeService&) = delete;

    /// It names no store.
    [[nodiscard]] std::string url() const { return "fake:" + name_; }
    [[nodiscard]] FakeQueue& queue() const noexcept { return *queue_; }

private:
    static BackEnd open(Url& url, const Services& services);

    std::string name_;
    SimpleQueueOptions options_;
    std::shared_ptr<FakeQueue> queue_;
};

}  // namespace millrace::test
