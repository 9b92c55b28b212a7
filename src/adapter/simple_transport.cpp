#include <fmt/core.h>

#include <millrace/adapter/simple_queue.hpp>
#include <millrace/errors.hpp>

#include "adapter/simple_receiver.hpp"
#include "adapter/stored_delays.hpp"
#include "core/validation.hpp"

namespace millrace {
namespace {

class SimpleTransport final : public Transport {
public:
    explicit SimpleTransport(std::shared_ptr<detail::SimpleContext> context) : context_{std::move(context)} {}

    [[nodiscard]] Capabilities capabilities() const override {
        return {.durable = context_->options.durable,
                .delays = context_->services.store != nullptr,
                .renews = context_->options.extends,
                .max_message_bytes = context_->options.max_message_bytes};
    }

    QueueOptions declare(std::string_view /*queue*/, const QueueOptions* /*options*/, Instant /*deadline*/) override {
        return {};
    }

    bool remove(std::string_view /*queue*/, Instant /*deadline*/) override { cannot("delete a queue"); }

    std::vector<QueueStats> describe(std::optional<std::string_view> /*queue*/, Instant /*deadline*/) override {
        cannot("count a queue's messages");
    }

    std::vector<Slice> peek(std::string_view /*queue*/, std::size_t /*count*/, Instant /*deadline*/) override {
        cannot("peek at a queue");
    }

    // A resend goes on from the part that failed, so that few messages are repeated.
    std::optional<Full> send(const SendBatch& batch, Instant deadline) override {
        std::vector<std::vector<std::string>> encoded;
        encoded.reserve(batch.parts.size());
        for (const SendBatch::Part& part : batch.parts) {
            encoded.push_back(context_->encode(*part.frame));
        }
        const std::lock_guard lock{mutex_};
        parts_sent_ = std::exchange(batch_id_, batch.id) == batch.id ? parts_sent_ : 0;
        for (; parts_sent_ < batch.parts.size(); ++parts_sent_) {
            const SendBatch::Part& part = batch.parts[parts_sent_];
            try {
                if (part.due.deferred()) {
                    detail::defer(context_->services, batch, parts_sent_, deadline);
                    context_->ring(part.queue);
                } else {
                    context_->send(part.queue, encoded[parts_sent_], deadline);
                }
            } catch (const std::exception& error) {
                if (parts_sent_ == 0) {
                    throw;
                }
                throw OutcomeUnknown{error.what()};
            }
        }
        return std::nullopt;
    }

    std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) override {
        return std::make_unique<detail::SimpleReceiver>(context_, std::string{queue}, std::move(options));
    }

    void close() override {}

private:
    [[noreturn]] static void cannot(std::string_view what) {
        throw UsageError{fmt::format("this back end cannot {}", what)};
    }

    std::shared_ptr<detail::SimpleContext> context_;
    std::mutex mutex_;
    std::uint64_t batch_id_ = 0;
    std::size_t parts_sent_ = 0;
};

}  // namespace

BackEnd make_back_end(std::shared_ptr<SimpleQueue> queue, const Services& services, SimpleQueueOptions options) {
    detail::validate_range("max_batch", options.max_batch, 1, INT32_MAX);
    detail::validate_duration("slowest_poll", options.slowest_poll, Duration{1});
    return {std::make_shared<SimpleTransport>(
        std::make_shared<detail::SimpleContext>(std::move(queue), services, std::move(options)))};
}

}  // namespace millrace
