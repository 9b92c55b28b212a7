#pragma once

#include <functional>
#include <memory>
#include <millrace/adapter/driver.hpp>
#include <mutex>

namespace millrace::conformance {

/// Stands between one bus and its back end. It counts what passes, and fails the calls that a rule picks.
class Faults {
public:
    enum class Call : std::uint8_t { send, receive, settle, store };

    enum class Effect : std::uint8_t {
        none,
        refuse,      ///< Unavailable, in place of the call
        lose_reply,  ///< OutcomeUnknown, after a send or a commit; any other call is refused
    };

    struct Counts {
        std::size_t struck = 0;     ///< calls that were failed
        std::size_t sends = 0;      ///< batches that were stored
        std::size_t completed = 0;  ///< messages that were settled as done
        bool sated = false;         ///< a receiver that had been given messages took a turn with no credit
    };

    /// Its calls never overlap.
    using Rule = std::function<Effect(Call)>;

    static constexpr std::string_view failure_text = "an injected fault";

    void set(Rule rule);

    /// Gives every call of this kind the effect.
    void set(Call call, Effect effect);

    /// Throws if the call is to be refused. Otherwise returns whether its reply is to be lost.
    bool admit(Call call, bool can_lose_reply = false);

    void count(const std::function<void(Counts&)>& change);
    [[nodiscard]] Counts counts() const;

private:
    mutable std::mutex mutex_;
    Rule rule_;
    Counts counts_;
};

/// `beside` is the transport of a store that was opened for the back end, if any, and is closed with it.
[[nodiscard]] BackEnd with_faults(const BackEnd& back_end, std::shared_ptr<Transport> beside,
                                  const std::shared_ptr<Faults>& faults);

}  // namespace millrace::conformance
