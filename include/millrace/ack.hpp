#pragma once

#include <cstdint>
#include <millrace/time.hpp>
#include <optional>
#include <string>
#include <utility>

namespace millrace {

/// A handler's verdict on a message.
class [[nodiscard]] Ack {
public:
    enum class Kind : std::uint8_t { accept, retry, dead_letter, park, release };

    /// Done: the message leaves the queue.
    static Ack accept() noexcept { return Ack{Kind::accept}; }

    /// Spends an attempt and waits as the retry policy says. With no attempt left, it dead-letters.
    static Ack retry(std::string reason = {}) { return Ack{Kind::retry, std::move(reason)}; }

    /// As retry(), with this wait in place of the policy's.
    static Ack retry_after(Duration delay, std::string reason = {}) {
        Ack ack = retry(std::move(reason));
        ack.delay_ = delay;
        return ack;
    }

    /// Moves the message to `QUEUE.dlq` now.
    static Ack dead_letter(std::string reason) { return Ack{Kind::dead_letter, std::move(reason)}; }

    /// Moves the message to `QUEUE.parked`, the place for what no retry can mend.
    static Ack park(std::string reason) { return Ack{Kind::park, std::move(reason)}; }

    /// Puts the message back at the front of its queue, with no attempt spent.
    static Ack release() noexcept { return Ack{Kind::release}; }

    [[nodiscard]] Kind kind() const noexcept { return kind_; }
    [[nodiscard]] const std::string& reason() const noexcept { return reason_; }
    [[nodiscard]] std::optional<Duration> delay() const noexcept { return delay_; }

    friend bool operator==(const Ack&, const Ack&) = default;

private:
    explicit Ack(Kind kind) noexcept : kind_{kind} {}
    Ack(Kind kind, std::string reason) noexcept : kind_{kind}, reason_{std::move(reason)} {}

    Kind kind_;
    std::optional<Duration> delay_;
    std::string reason_;
};

}  // namespace millrace
