#include <fmt/core.h>

#include <millrace/adapter/simple_queue.hpp>
#include <millrace/errors.hpp>

#include "adapter/simple_receiver.hpp"
#include "adapter/stored_delays.hpp"
#include "adapter/wire_format.hpp"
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
                .max_message_bytes = detail::largest_body(context_->options)};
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

    // A resend goes on from the call that failed, so that it repeats little and gets through a throttle.
    std::optional<Full> send(const SendBatch& batch, Instant deadline) override {
        std::vector<std::vector<std::string>> encoded;
        encoded.reserve(batch.parts.size());
        for (const SendBatch::Part& part : batch.parts) {
            if (part.due.deferred() && !context_->services.store) {
                cannot("delay a message without a store: add store=URL to its URL");
            }
            encoded.push_back(detail::to_wire(context_->options, part.queue, *part.frame));
        }
        const std::lock_guard lock{mutex_};
        if (!batch.resend || batch.id != progress_.batch) {
            progress_ = {batch.id};
        }
        const Progress before = progress_;
        try {
            for (; progress_.parts < batch.parts.size(); progress_ = {batch.id, progress_.parts + 1}) {
                const SendBatch::Part& part = batch.parts[progress_.parts];
                if (part.due.deferred()) {
                    detail::defer(context_->services, batch, progress_.parts, deadline);
                    context_->ring(part.queue, &detail::SimpleContext::Bell::deferred);
                } else {
                    context_->send(part.queue, encoded[progress_.parts], progress_.messages, deadline);
                }
            }
        } catch (const std::exception& error) {
            if (progress_ == before) {
                throw;
            }
            throw OutcomeUnknown{error.what()};
        }
        return std::nullopt;
    }

    std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) override {
        return std::make_unique<detail::SimpleReceiver>(context_, std::string{queue}, std::move(options));
    }

    void close() override {}

private:
    /// How much of the last batch is stored.
    struct Progress {
        std::uint64_t batch = 0;
        std::size_t parts = 0;
        std::size_t messages = 0;  ///< of the next part

        friend bool operator==(const Progress&, const Progress&) = default;
    };

    [[noreturn]] static void cannot(std::string_view what) {
        throw UsageError{fmt::format("this back end cannot {}", what)};
    }

    std::shared_ptr<detail::SimpleContext> context_;
    std::mutex mutex_;
    Progress progress_;
};

}  // namespace

BackEnd make_back_end(std::shared_ptr<SimpleQueue> queue, const Services& services, SimpleQueueOptions options) {
    if (!queue) {
        throw UsageError{"make_back_end needs a queue"};
    }
    detail::validate_range("max_message_bytes", options.max_message_bytes, 1, SIZE_MAX);
    detail::validate_range("max_batch", options.max_batch, 1, INT32_MAX);
    detail::validate_duration("slowest_poll", options.slowest_poll, Duration{1});
    return {std::make_shared<SimpleTransport>(
        std::make_shared<detail::SimpleContext>(std::move(queue), services, std::move(options)))};
}

}  // namespace millrace
