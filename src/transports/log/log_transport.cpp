#include "transports/log/log_transport.hpp"

#include <algorithm>

#include "transports/log/engine.hpp"
#include "transports/log/inspection.hpp"
#include "transports/log/log_partitions.hpp"
#include "transports/log/log_receiver.hpp"
#include "transports/log/room.hpp"

namespace millrace::log {
namespace {

class LogTransport final : public Transport {
public:
    explicit LogTransport(std::shared_ptr<Engine> engine) : engine_{std::move(engine)}, partitions_{*engine_} {}
    ~LogTransport() override { engine_->storage->close(); }

    [[nodiscard]] Capabilities capabilities() const override {
        Capabilities all = engine_->storage->traits().capabilities;
        all.rewindable = all.delays = all.limits = all.inspects = all.atomic = all.renews = all.isolates = true;
        return all;
    }

    Partitions* partitions() override { return &partitions_; }

    QueueOptions declare(std::string_view queue, const QueueOptions* options, Instant deadline) override {
        return engine_->catalog.declare(queue, options, deadline).options;
    }

    bool remove(std::string_view queue, Instant deadline) override {
        const std::vector<LogStatus> found = engine_->storage->list(queue, deadline);
        for (const LogStatus& status : found) {
            engine_->storage->remove(status.info.id, deadline);
            engine_->catalog.forget(queue);
            engine_->changed({status.info.id, any_change});
        }
        return !found.empty();
    }

    std::vector<QueueStats> describe(std::optional<std::string_view> queue, Instant deadline) override {
        std::vector<QueueStats> queues;
        for (const LogStatus& status : engine_->storage->list(queue, deadline)) {
            try {
                queues.push_back(describe_queue(*engine_, status, deadline));
            } catch (const UnknownLog&) {
                // It was deleted a moment ago.
            }
        }
        return queues;
    }

    std::optional<Full> send(const SendBatch& batch, Instant deadline) override {
        constexpr int most_tries = 8;
        for (int tries = 1;; ++tries) {
            try {
                const Append append = resolve(batch, deadline);
                const std::optional<LogInfo> full = engine_->storage->append(append, deadline);
                if (!full) {
                    announce(append);
                    return std::nullopt;
                }
                const std::string_view queue =
                    std::ranges::find(append.parts, full->id, &Append::Part::log)->part->queue;
                if (tries >= most_tries || !free_space(append, full->id, queue, deadline)) {
                    return Full{std::string{queue}, full->options};
                }
            } catch (const UnknownLog&) {
                for (const SendBatch::Part& part : batch.parts) {
                    engine_->catalog.forget(part.queue);
                }
                if (tries >= most_tries) {
                    throw;
                }
            }
        }
    }

    std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) override {
        return std::make_unique<LogReceiver>(engine_, std::string{queue}, std::move(options));
    }

    std::vector<Slice> peek(std::string_view queue, std::size_t count, Instant deadline) override {
        const std::vector<LogStatus> found = engine_->storage->list(queue, deadline);
        return found.empty() ? std::vector<Slice>{} : peek_queue(*engine_, found.front().info.id, count, deadline);
    }

    void check_caller() const override { engine_->storage->check_caller(); }

    void close() override {
        engine_->watcher.close();
        engine_->announcer.flush();
        engine_->janitor.close();
        engine_->storage->close();
    }

private:
    Append resolve(const SendBatch& batch, Instant deadline) {
        Append append{.parts = {}, .id = batch.id, .resend = batch.resend};
        append.parts.reserve(batch.parts.size());
        for (const SendBatch::Part& part : batch.parts) {
            append.parts.push_back({preparing([&] { return engine_->catalog.resolve(part.queue, deadline); }), &part});
        }
        return append;
    }

    bool free_space(const Append& append, LogId log, std::string_view queue, Instant deadline) {
        return preparing([&] { return make_room(*engine_, queue, append.bytes_by_log().at(log), deadline); });
    }

    /// Whatever becomes of a step that comes before the append, the batch is not stored.
    template <class Step>
    static std::invoke_result_t<Step> preparing(Step step) {
        try {
            return step();
        } catch (const OutcomeUnknown& error) {
            throw Unavailable{error.what()};
        }
    }

    void announce(const Append& append) {
        for (const Append::Part& part : append.parts) {
            engine_->changed({part.log, part.deferred() ? new_schedule : new_messages});
        }
    }

    std::shared_ptr<Engine> engine_;
    LogPartitions partitions_;
};

}  // namespace

std::shared_ptr<Transport> make_transport(std::shared_ptr<Storage> storage, const Services& services) {
    return std::make_shared<LogTransport>(Engine::start(std::move(storage), services));
}

}  // namespace millrace::log
