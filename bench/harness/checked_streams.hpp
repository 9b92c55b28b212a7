#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <millrace/millrace.hpp>
#include <optional>
#include <string>

#include "harness/payloads.hpp"
#include "harness/stream_checklist.hpp"

namespace bench {

inline constexpr std::string_view provider_name = "millrace_bench";
inline constexpr std::string_view stream_namespace = "device";
inline constexpr std::uint32_t stream_count = 100'000;

/// `pump-NUMBER`.
[[nodiscard]] std::string stream_key(std::uint32_t stream);

/// Returns once the subscription has taken every partition and found nothing to do.
void wait_until_idle(const millrace::Subscription& subscription);

/// Returns once it has delivered `events` and its checkpoint is durable. Throws if it stalls, or delivers more.
void finish(millrace::Subscription& subscription, std::uint64_t events);

/// A provider on default settings, whose durable subscribers to the namespace each check every event off.
class CheckedStreams {
public:
    struct Group {
        explicit Group(std::uint32_t streams) : checklist{streams} {}

        /// As bench::finish, and throws unless each event came exactly once and in order.
        void finish(std::uint64_t sent);

        StreamChecklist checklist;
        std::optional<millrace::Subscription> subscription;
    };

    CheckedStreams(const std::string& url, const Payloads& payloads, std::uint32_t streams = stream_count);

    /// One handler for all streams.
    Group& subscribe();

    /// A handler object for each stream.
    Group& subscribe_objects();

    /// One handler, which stays in its first event until `released` is ready.
    Group& subscribe_stalled(std::shared_future<void> released);

    /// Deals the next `count` events to the streams in turn, and makes the stream's handle anew for each.
    void publish_async(std::uint64_t count);

    void flush() const { bus_.flush(); }

    /// Flushes, and finishes every group.
    void finish();

    [[nodiscard]] std::uint64_t sent() const { return sent_; }

    /// How many events the bus has fetched from the back end, counting each time.
    [[nodiscard]] std::uint64_t events_read() const;

private:
    class CountingCache;

    template <class MakeHandler>
    Group& add_group(MakeHandler make_handler);

    const Payloads& payloads_;
    std::uint32_t streams_;
    std::string buffer_;
    std::uint64_t sent_ = 0;
    std::shared_ptr<CountingCache> cache_;
    millrace::Bus bus_;
    millrace::Streams<std::string_view> provider_;
    std::deque<Group> groups_;
};

}  // namespace bench
