#include "harness/checked_streams.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <charconv>
#include <millrace/adapter/partitions.hpp>
#include <stdexcept>
#include <thread>

#include "harness/checklist.hpp"

namespace bench {
namespace {

using Event = millrace::Event<std::string_view>;

constexpr std::string_view key_prefix = "pump-";
constexpr std::chrono::milliseconds poll_interval{1};

std::uint32_t stream_of(std::string_view key) {
    std::uint32_t stream = 0;
    std::from_chars(key.data() + key_prefix.size(), key.data() + key.size(), stream);
    return stream;
}

/// Polls until `progress` returns `goal` or more. Throws if it stays the same for too long.
void wait_for(std::uint64_t goal, const std::function<std::uint64_t()>& progress) {
    auto deadline = Clock::now() + stall_limit;
    for (std::uint64_t seen = progress(); seen < goal;) {
        std::this_thread::sleep_for(poll_interval);
        if (const std::uint64_t before = std::exchange(seen, progress()); seen != before) {
            deadline = Clock::now() + stall_limit;
        } else if (Clock::now() > deadline) {
            throw std::runtime_error{fmt::format("a subscription stopped at {} of {}", seen, goal)};
        }
    }
}

}  // namespace

std::string stream_key(std::uint32_t stream) {
    std::array<char, 16> text{};
    char* const digits = text.data() + key_prefix.copy(text.data(), key_prefix.size());
    return {text.data(), std::to_chars(digits, text.data() + text.size(), stream).ptr};
}

void wait_until_idle(const millrace::Subscription& subscription) {
    wait_for(1, [&] { return subscription.stats().idle > millrace::Duration::zero() ? 1U : 0U; });
}

void finish(millrace::Subscription& subscription, std::uint64_t events) {
    wait_for(events, [&] { return subscription.stats().delivered; });
    if (!subscription.drain()) {
        throw std::runtime_error{"the subscription did not drain"};
    }
    if (const std::uint64_t delivered = subscription.stats().delivered; delivered != events) {
        throw std::runtime_error{fmt::format("{} deliveries of {} events", delivered, events)};
    }
}

/// The default cache. Every block that is read from the back end is offered to it.
class CheckedStreams::CountingCache final : public millrace::StreamCache {
public:
    void put(std::uint64_t partition, millrace::BlockPtr block) override {
        events_ += block->end - block->first;
        cache_->put(partition, std::move(block));
    }

    millrace::BlockPtr find(std::uint64_t partition, std::uint64_t sequence) override {
        return cache_->find(partition, sequence);
    }

    [[nodiscard]] std::uint64_t events() const { return events_; }

private:
    std::shared_ptr<StreamCache> cache_ = millrace::make_stream_cache(millrace::BusOptions{}.stream_cache_bytes);
    std::atomic<std::uint64_t> events_{0};
};

void CheckedStreams::Group::finish(std::uint64_t sent) {
    bench::finish(subscription.value(), sent);
    checklist.verify(sent);
}

CheckedStreams::CheckedStreams(const std::string& url, const Payloads& payloads, std::uint32_t streams)
    : payloads_{payloads},
      streams_{streams},
      cache_{std::make_shared<CountingCache>()},
      bus_{millrace::Bus::connect(url, {.stream_cache = cache_})},
      provider_{bus_.streams<std::string_view>(provider_name)} {}

template <class MakeHandler>
CheckedStreams::Group& CheckedStreams::add_group(MakeHandler make_handler) {
    Group& group = groups_.emplace_back(streams_);
    group.subscription = provider_.subscribe_namespace(stream_namespace, fmt::format("group-{}", groups_.size()),
                                                       make_handler(group.checklist));
    return group;
}

CheckedStreams::Group& CheckedStreams::subscribe() {
    return add_group([](StreamChecklist& checklist) {
        return [&checklist](const Event& event) { checklist.check_off(event.payload()); };
    });
}

CheckedStreams::Group& CheckedStreams::subscribe_objects() {
    return add_group([](StreamChecklist& checklist) {
        return [&checklist](const millrace::StreamId& id) {
            return [&checklist, mine = stream_of(id.key)](const Event& event) {
                if (checklist.check_off(event.payload()) != mine) {
                    checklist.spoil();
                }
            };
        };
    });
}

CheckedStreams::Group& CheckedStreams::subscribe_stalled(std::shared_future<void> released) {
    return add_group([&released](StreamChecklist& checklist) {
        return [&checklist, released = std::move(released)](const Event& event) {
            released.wait();
            checklist.check_off(event.payload());
        };
    });
}

void CheckedStreams::publish_async(std::uint64_t count) {
    for (const std::uint64_t end = sent_ + count; sent_ < end; ++sent_) {
        provider_.stream(stream_namespace, stream_key(static_cast<std::uint32_t>(sent_) % streams_))
            .publish_async(payloads_.body(sent_, buffer_))
            .detach();
    }
}

void CheckedStreams::finish() {
    flush();
    for (Group& group : groups_) {
        group.finish(sent_);
    }
}

std::uint64_t CheckedStreams::events_read() const { return cache_->events(); }

}  // namespace bench
