#pragma once

#include <millrace/message.hpp>
#include <utility>
#include <vector>

#include "runtime/chunk.hpp"

namespace millrace::detail {

/// Marks a thread as running a handler, for as long as this object lives.
class Handling {
public:
    Handling(const void* its_bus, const void* its_consumer) noexcept
        : bus{its_bus}, consumer{its_consumer}, outer_{std::exchange(slot(), this)} {}
    ~Handling() { slot() = outer_; }
    Handling(const Handling&) = delete;
    Handling& operator=(const Handling&) = delete;

    /// Hides the mark while other work borrows the thread.
    class Pause {
    public:
        Pause() noexcept : hidden_{std::exchange(slot(), nullptr)} {}
        ~Pause() { slot() = hidden_; }
        Pause(const Pause&) = delete;
        Pause& operator=(const Pause&) = delete;

    private:
        Handling* hidden_;
    };

    [[nodiscard]] static Handling* current() noexcept { return slot(); }

    /// Whether this thread is in a handler of that consumer or subscription.
    [[nodiscard]] static bool is_of(const void* owner) noexcept {
        return slot() != nullptr && slot()->consumer == owner;
    }

    const void* bus;
    const void* consumer;
    MessageRef cause{};      ///< what publishes inherit from; no frame in a batch
    std::vector<Sent> sent;  ///< the handler's asynchronous publishes, which its ack waits for

private:
    static Handling*& slot() noexcept {
        thread_local Handling* handling = nullptr;
        return handling;
    }

    Handling* outer_;
};

}  // namespace millrace::detail
