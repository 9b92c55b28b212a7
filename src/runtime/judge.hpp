#pragma once

#include <functional>
#include <memory>
#include <millrace/ack.hpp>
#include <millrace/retry.hpp>
#include <string>

#include "runtime/run.hpp"

namespace millrace::detail {

class Runtime;

/// The verdict on a message that its codec refused.
[[nodiscard]] inline Ack undecodable(const std::string& why) { return Ack::park("the body cannot be decoded: " + why); }

/// Carries out verdicts. A message that goes elsewhere is settled only once it is confirmed there.
class Judge {
public:
    /// `wake` asks the agent to look at its runs.
    Judge(Runtime& runtime, std::string queue, const Retry& retry, std::function<void()> wake);

    [[nodiscard]] const Retry& retry() const noexcept { return retry_; }

    /// An accept waits for `sent`, the handler's own publishes.
    void apply(Run& run, Stretch stretch, const Ack& ack, std::span<const Sent> sent = {}) const;

private:
    void apply_one(Run& run, std::uint32_t index, const Ack& ack) const;
    void move(Run& run, std::uint32_t index, Outcome outcome, Duration delay, std::string_view reason) const;
    void hold(Run& run, Stretch stretch, Outcome outcome, std::span<const Sent> sent) const;

    Runtime* runtime_;
    std::string queue_;
    Retry retry_;
    std::function<void()> wake_;
};

}  // namespace millrace::detail
