#pragma once

#include <map>
#include <memory>
#include <string>

#include "transports/log/engine.hpp"
#include "transports/log/frame_loader.hpp"

namespace millrace::log {

/// Turns what the ledger has leased to one worker into deliveries, and knows which of them are still out.
class Collector {
public:
    Collector(Engine& engine, std::string queue, LogId log, std::uint64_t worker);

    /// Adds to `turn` the leases that are new, as far as the credit goes, and those that were lost.
    /// `settled` is what the consumer settled in this turn. If this throws, nothing is changed.
    void collect(Replica& replica, const Settlement& settled, Credit credit, Turn& turn, Instant deadline);

    /// Adds what the worker must settle on its own account: leases beyond its credit, and unreadable messages.
    void add_own(Operation& operation) const;

    /// What add_own() added is in the journal.
    void paid() noexcept {
        own_ = {};
        gap_ = {};
    }

    /// Acks on these receipts came too late.
    void refused(const std::vector<std::uint64_t>& receipts) { refused_ = receipts; }

    [[nodiscard]] bool owes() const noexcept { return !own_.done.empty() || !own_.returned.empty(); }

    /// The receipts that are still out.
    [[nodiscard]] std::vector<std::uint64_t> receipts() const;

    /// The size of a recent message.
    [[nodiscard]] std::size_t typical_bytes() const noexcept { return typical_bytes_; }

private:
    struct Gathered;

    void gather(const Ledger::Span& span, Replica& replica, Credit& credit, Gathered& into, Instant deadline);
    void note_gap(const Ledger::Span& span, std::uint64_t from, Replica& replica, Gathered& into, Instant deadline);
    void add_frame(const Ledger::Span& span, const LoadedFrame& loaded, Range part, Gathered& into);
    void forget(const Settlement& settled);
    [[nodiscard]] bool owns(const Replica& replica, std::uint64_t receipt) const;

    Engine* engine_;
    std::string queue_;
    std::uint64_t worker_;
    FrameLoader loader_;
    std::uint64_t reloads_ = 0;
    std::size_t typical_bytes_ = 0;
    std::map<std::uint64_t, std::vector<Range>> out_;  ///< what the consumer holds, by receipt
    std::vector<std::uint64_t> refused_;
    std::optional<std::uint64_t> parked_under_;  ///< the message that stood for the last damaged frame
    Settlement own_;
    ReceiptRange gap_;  ///< the last gap found; it may reach beyond the lease
};

}  // namespace millrace::log
