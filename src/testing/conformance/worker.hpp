#pragma once

#include <atomic>
#include <memory>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {

inline constexpr Duration short_lease{100};

/// Drives a Receiver by hand. Destroying it without close() is the death of a worker.
class Worker {
public:
    /// What one turn delivered.
    struct Haul {
        std::vector<Delivery> deliveries;
        Texts bodies;
        std::vector<ReceiptRange> ranges;  ///< one for each body
    };

    explicit Worker(const Rig& rig, Duration lease = std::chrono::hours{1});

    /// Enough for anything that a case sends, suspects included.
    [[nodiscard]] static Credit credit(std::uint32_t messages = 100);

    Turn turn(const Settlement& settlement = {}, const Credit& credit = {});

    /// One turn.
    Haul look(const Credit& credit = Worker::credit());

    /// Takes turns until one delivers something.
    Haul take(const Credit& credit = Worker::credit(), Where where = Where::current());

    void close(const Settlement& settlement = {}) { receiver_->close(settlement, deadline()); }

    /// Whether the back end has asked for a turn since the last one began.
    [[nodiscard]] bool woken() const { return *woken_; }

private:
    std::shared_ptr<std::atomic<bool>> woken_ = std::make_shared<std::atomic<bool>>();
    std::unique_ptr<Receiver> receiver_;
};

}  // namespace millrace::conformance
