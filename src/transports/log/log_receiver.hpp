#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/log/collector.hpp"
#include "transports/log/engine.hpp"

namespace millrace::log {

/// One worker on one queue. It decides when the storage must be called at all, and for what.
class LogReceiver final : public Receiver {
public:
    LogReceiver(std::shared_ptr<Engine> engine, std::string queue, ReceiverOptions options);

    Turn turn(const Settlement& settlement, const Credit& credit, Instant deadline) override;
    void close(const Settlement& settlement, Instant deadline) override;

private:
    /// All that holds only for as long as the queue is not deleted.
    struct Session {
        Replica replica;
        Collector collector;
        std::shared_ptr<Doorbell> bell;
        bool stale = true;       ///< the queue may have changed since the replica was brought up to date
        bool repeating = false;  ///< the last turn failed, so its settlement may be in the journal already
        Instant relay_at = Instant::min();
        Instant renew_at = Instant::max();
        Instant checkpoint_at = Instant::max();
        std::uint64_t saved_floor = 0;
    };

    void open(Instant deadline);
    void take_turn(Session& session, const Settlement& settlement, const Credit& credit, Turn& turn, Instant deadline);
    void relay(Session& session, Instant deadline);
    void write(Session& session, Operation operation, Instant deadline);
    void checkpoint_if_due(Session& session, Instant deadline);
    [[nodiscard]] Instant reap_at(const Session& session) const;
    [[nodiscard]] Instant now() const { return engine_->services.scheduler->now(); }

    std::shared_ptr<Engine> engine_;
    std::string queue_;
    ReceiverOptions options_;
    std::uint64_t worker_;
    std::optional<Session> session_;
};

}  // namespace millrace::log
