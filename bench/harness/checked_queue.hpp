#pragma once

#include <cstdint>
#include <millrace/millrace.hpp>
#include <optional>
#include <string>

#include "harness/checklist.hpp"
#include "harness/payloads.hpp"
#include "harness/trials.hpp"

namespace bench {

inline constexpr std::string_view queue_name = "millrace_bench";

/// A Millrace queue on default settings, whose consumer checks every message off.
class CheckedQueue {
public:
    CheckedQueue(const std::string& url, const Payloads& payloads);

    void start_consumer();

    /// Calls publish_async for each of the next `count` messages.
    void publish_async(std::uint64_t count);

    /// Publishes from each thread, a blocking call at a time, until `run_time` has passed.
    void publish_blocking(int threads, Seconds run_time);

    void flush() const { bus_.flush(); }

    /// Returns once every message is handled and its ack is durable. Throws unless each came exactly once.
    void finish();

    [[nodiscard]] std::uint64_t sent() const { return sent_; }
    [[nodiscard]] const Checklist& checklist() const { return checklist_; }

private:
    Checklist checklist_;
    const Payloads& payloads_;
    std::string buffer_;
    std::uint64_t sent_ = 0;
    millrace::Bus bus_;
    millrace::Queue<std::string_view> queue_;
    std::optional<millrace::Consumer> consumer_;
};

/// Returns once the consumer's acks are durable, and throws if they could not be made so.
void drain(millrace::Consumer& consumer);

/// One thread calls publish_async while one consumer handles single messages; timed until the last ack is durable.
[[nodiscard]] Trial async_trial(const Settings& settings, BackEnd back_end, const Payloads& payloads);

}  // namespace bench
