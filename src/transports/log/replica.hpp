#pragma once

#include <cstdint>
#include <millrace/adapter/scheduler.hpp>
#include <optional>

#include "transports/log/ledger.hpp"
#include "transports/log/storage.hpp"

namespace millrace::log {

/// A private copy of one queue's ledger, kept in step with its journal. For one thread at a time.
class Replica {
public:
    Replica(Storage& storage, Scheduler& scheduler, LogId log) noexcept
        : storage_{&storage}, scheduler_{&scheduler}, log_{log} {}

    /// Catches up, and writes nothing.
    void sync(Instant deadline);

    /// Writes the operation and catches up. It waits for the disk only if it settles something.
    /// Returns what Ledger::apply did for it.
    std::vector<std::uint64_t> write(const Operation& operation, Instant deadline);

    /// As write(), but only if nobody else has written since the last call and there are new messages.
    /// So a wake-up that another worker answered first costs no write. Returns whether it wrote.
    [[nodiscard]] bool write_if_first(const Operation& operation, Instant deadline);

    /// Stores the ledger, and frees the journal and the frames that it no longer needs.
    void checkpoint(Instant deadline);

    [[nodiscard]] LogId log() const noexcept { return log_; }
    [[nodiscard]] const Ledger& ledger() const noexcept { return ledger_; }
    [[nodiscard]] std::uint64_t version() const noexcept { return version_; }

    /// The log's head, as of the last call.
    [[nodiscard]] std::uint64_t head() const noexcept { return head_; }

    /// The storage's time, as of the last call, and when by our clock it will reach `time`.
    [[nodiscard]] Timestamp time() const noexcept { return time_; }
    [[nodiscard]] Instant when(Timestamp time) const noexcept { return called_ + (time - time_); }

    /// Grows whenever continuity with the stored history could not be shown, as after a failover.
    [[nodiscard]] std::uint64_t reloads() const noexcept { return reloads_; }

private:
    void call(JournalCall call, Instant deadline);
    [[nodiscard]] bool follow(const JournalReply& reply);
    void reload(Instant deadline);

    Storage* storage_;
    Scheduler* scheduler_;
    LogId log_;
    Ledger ledger_;
    std::uint64_t version_ = 0;
    std::uint64_t token_ = 0;
    std::uint64_t written_token_ = 0;
    std::vector<std::uint64_t> stale_receipts_;  ///< of the entry with that token
    std::uint64_t head_ = 0;
    std::uint64_t reloads_ = 0;
    Timestamp time_{};
    Instant called_{};
};

}  // namespace millrace::log
