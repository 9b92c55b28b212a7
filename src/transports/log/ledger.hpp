#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/wire.hpp"
#include "transports/log/operation.hpp"
#include "transports/log/storage.hpp"

namespace millrace::log {

/// Who holds which messages of a queue. Every process applies the same journal to its own copy and so reaches the
/// same answer, which makes these rules part of the storage format. It does no I/O.
class Ledger {
public:
    /// Messages below the cursor that are not settled.
    struct Span {
        Range range;
        std::uint64_t owner = 0;    ///< zero while they wait for a worker
        std::uint64_t receipt = 0;  ///< the token of the entry that last leased them
        Timestamp since{};          ///< when they were first leased
        std::uint32_t deaths = 0;   ///< workers lost while holding them
        std::uint32_t portion = 0;  ///< how many to lease at once while they wait

        [[nodiscard]] Delivery::Standing standing() const noexcept;
        friend bool operator==(const Span&, const Span&) = default;
    };

    /// A worker that holds something.
    struct Worker {
        std::uint64_t id = 0;
        Duration lease{};
        Timestamp renewed{};
        std::optional<Timestamp> warned{};  ///< when it was first found overdue

        /// When an entry can next act against it.
        [[nodiscard]] Timestamp deadline() const noexcept;
        friend bool operator==(const Worker&, const Worker&) = default;
    };

    /// Returns the receipts that it settles as done, but that no longer stand.
    std::vector<std::uint64_t> apply(const Operation& operation, const JournalEntry& entry);

    /// Whether the operation would lease anything, or make its worker the one that takes suspects.
    [[nodiscard]] bool would_grant(const Operation& operation, std::uint64_t head) const;

    /// The next message that was never leased.
    [[nodiscard]] std::uint64_t cursor() const noexcept { return cursor_; }
    [[nodiscard]] const std::vector<Span>& spans() const noexcept { return spans_; }
    [[nodiscard]] const std::vector<Worker>& workers() const noexcept { return workers_; }
    [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_; }
    [[nodiscard]] bool has_suspects() const noexcept;

    /// Where the log can be trimmed. It passes what has been out for long, which storage must then keep aside:
    /// one slow job would otherwise hold back all that came after it.
    [[nodiscard]] std::uint64_t floor(Timestamp now) const noexcept;

    void encode(detail::Writer& out) const;
    [[nodiscard]] static Ledger decode(detail::Reader& in);

    friend bool operator==(const Ledger&, const Ledger&) = default;

private:
    void renew(const Operation& operation, Timestamp now);
    void drop(const Operation& operation, std::uint64_t head);
    bool settle(const ReceiptRange& settled, bool done);
    void reap(Timestamp now);
    void grant(const Operation& operation, const JournalEntry& entry);
    bool grant_suspect(const Operation& operation, const JournalEntry& entry);
    void lease(std::size_t index, std::uint64_t count, std::uint64_t worker, std::uint64_t receipt);
    void split_at(std::uint64_t sequence);
    [[nodiscard]] bool holds(std::uint64_t worker) const noexcept;

    std::uint64_t cursor_ = 0;
    std::uint64_t dropped_below_ = 0;
    std::uint64_t dropped_ = 0;
    std::uint64_t volunteer_ = 0;  ///< the worker that is emptying its hands to run a suspect
    std::vector<Span> spans_;      ///< in order
    std::vector<Worker> workers_;
};

}  // namespace millrace::log
