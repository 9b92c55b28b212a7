#pragma once

#include <atomic>
#include <functional>
#include <millrace/stream_handler.hpp>
#include <millrace/subscription.hpp>
#include <optional>
#include <vector>

#include "runtime/handling.hpp"
#include "streams/object_table.hpp"
#include "streams/scanner.hpp"
#include "streams/site.hpp"

namespace millrace::streams {

/// What a lane has in hand, and reuses from event to event.
struct Errand {
    detail::Handling handling;
    Scanner::Claim claim{};
    const Block* block = nullptr;
    ObjectTable::Slot* object = nullptr;
    std::optional<std::string> state{};  ///< of the object: going in if it is to be made, and coming out
    std::vector<detail::EventRef> events{};
    std::vector<detail::Undecodable> undecodable{};
    ObjectTable::Evicted evicted{};
};

struct Result {
    enum class Kind : std::uint8_t {
        done,
        stream_ended,  ///< done too
        split,         ///< a batch failed: run its events one at a time
        wait,          ///< for `delay`, with no failure counted
        retry,         ///< after `delay`
        halt,
        fault,
    };

    Kind kind = Kind::done;
    std::uint32_t handled = 0;  ///< events that a handler has finished with
    bool set_aside = false;
    Duration delay{};
    std::string reason{};
};

/// Whether the event marks the end of its stream.
[[nodiscard]] bool is_mark(const Frame& frame, std::uint32_t index) noexcept;

/// Runs a subscription's user code on a claim, and decides what comes of it. Lanes call it with no lock held.
class Courier {
public:
    Courier(std::shared_ptr<const Site> site, std::string name, std::string states, detail::Handlers handlers,
            SubscribeOptions options);

    [[nodiscard]] const SubscribeOptions& options() const noexcept { return options_; }
    [[nodiscard]] const detail::Handlers& handlers() const noexcept { return handlers_; }
    [[nodiscard]] const std::string& states() const noexcept { return states_; }

    [[nodiscard]] Result deliver(Errand& errand, const std::stop_token& stop);

    /// In place of deliver(), for an event that keeps killing its process.
    [[nodiscard]] Result convict(Errand& errand) const;

    /// Keeps a frame that cannot be read in `NAME.parked`, and returns whether it could.
    [[nodiscard]] bool park(const Block& damaged) const;

    /// Lets go of all the user's code.
    void clear();

private:
    [[nodiscard]] bool wanted(const detail::EventRef& event);
    [[nodiscard]] detail::EventHandler& handler_for(Errand& errand) const;
    [[nodiscard]] Ack call(Errand& errand, const std::stop_token& stop, bool mark) const;
    [[nodiscard]] Result judge(Errand& errand, const Ack& ack) const;
    [[nodiscard]] Result exhausted(const RawEvent& event, const std::string& reason, bool undecodable) const;
    [[nodiscard]] Result set_aside(const RawMessage& message, bool park, std::string_view reason) const;

    std::shared_ptr<const Site> site_;
    std::string source_;
    std::string states_;
    detail::Handlers handlers_;
    SubscribeOptions options_;
    std::atomic<bool> filter_threw_{false};
};

}  // namespace millrace::streams
