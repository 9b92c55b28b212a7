// Caches, mappers, schemes and stores that an application brings.

#include <gmock/gmock.h>

#include <atomic>

#include "support/fake_queue.hpp"
#include "testing/conformance/journal.hpp"

namespace millrace::test {
namespace {

using namespace conformance;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Counts its use, and keeps blocks only if it has the room.
class CountingCache final : public StreamCache {
public:
    explicit CountingCache(std::size_t bytes) : inner_{make_stream_cache(bytes)} {}

    void put(std::uint64_t partition, BlockPtr block) override {
        ++puts;
        inner_->put(partition, std::move(block));
    }

    BlockPtr find(std::uint64_t partition, std::uint64_t sequence) override {
        BlockPtr block = inner_->find(partition, sequence);
        hits += block ? 1 : 0;
        return block;
    }

    std::atomic<int> puts = 0;
    std::atomic<int> hits = 0;

private:
    std::shared_ptr<StreamCache> inner_;
};

void read_twice_through(const std::shared_ptr<StreamCache>& cache) {
    const Bus bus = Bus::connect("memory:", {.stream_cache = cache});
    const TextStreams streams = provider(bus);
    Journal live;
    const Subscription first = follow(streams, "live", live.handler());
    wait_until_idle(first);
    publish_numbers(streams, 4, 0, 20);
    expect_numbers(live.wait_for(80), 4, 20);
    Journal late;
    const Subscription second = follow(streams, "late", late.handler());
    expect_numbers(late.wait_for(80), 4, 20);
}

TEST(CacheHook, ServesSubscribers) {
    const auto cache = std::make_shared<CountingCache>(1U << 20U);
    read_twice_through(cache);
    EXPECT_GT(cache->hits, 0);
}

TEST(CacheHook, MayDropEverything) {
    const auto cache = std::make_shared<CountingCache>(0);
    read_twice_through(cache);
    EXPECT_GT(cache->puts, 0);
    EXPECT_EQ(cache->hits, 0);
}

TEST(MapperHook, ChoosesTheQueueOfAStream) {
    const FakeService service;
    const Bus bus = Bus::connect(service.url() + "?store=memory:");
    const Mapper by_digit{"last digit", [](std::string_view key, std::uint32_t) { return unsigned(key.back() - '0'); }};
    const TextStreams streams = bus.streams("events", {.partitions = 3, .mapper = by_digit});
    streams.stream("device", "12").publish("a");
    streams.stream("meter", "2").publish("b");
    streams.stream("device", "0").publish("c");
    EXPECT_EQ(service.queue().contents("millrace.partition.stream.events.0").size(), 1U);
    EXPECT_EQ(service.queue().contents("millrace.partition.stream.events.2").size(), 2U);
    EXPECT_THROW(streams.stream("device", "3").publish("d"), UsageError);
    EXPECT_THAT([&] { std::ignore = bus.streams("events"); }, ThrowsMessage<UsageError>(HasSubstr("last digit")));
}

TEST(RegisterScheme, LetsConnectOpenTheScheme) {
    const auto connect = [] { return Bus::connect("PIGEON:"); };
    EXPECT_THAT(connect, ThrowsMessage<UsageError>(HasSubstr("no back end for pigeon:")));
    register_scheme("Pigeon", memory_driver());
    register_scheme("pigeon", memory_driver());
    const Bus bus = connect();
    bus.queue("jobs").publish("carried");
    EXPECT_EQ(take_one(bus.queue("jobs")).body(), "carried");
}

TEST(RegisterScheme, RefusesATakenOrMalformedScheme) {
    const FakeService service;
    EXPECT_THAT([] { register_scheme("fake", memory_driver()); },
                ThrowsMessage<UsageError>(HasSubstr("another driver")));
    for (const char* scheme : {"", "two words", "a:b"}) {
        EXPECT_THROW(register_scheme(scheme, memory_driver()), UsageError) << scheme;
    }
    EXPECT_THROW(register_scheme("empty", {}), UsageError);
}

TEST(WithoutAStore, WhatNeedsOneSaysSoAtSetUp) {
    const FakeService service;
    const Bus bus = Bus::connect(service.url());
    const TextQueue queue = bus.queue("jobs");
    const auto asks_for_a_store = ThrowsMessage<UsageError>(HasSubstr("add store=URL"));
    EXPECT_THAT([&] { std::ignore = bus.streams("events"); }, asks_for_a_store);
    EXPECT_THAT([&] { std::ignore = bus.ordered_queue("orders"); }, asks_for_a_store);
    EXPECT_THAT([&] { std::ignore = bus.exchange("topics"); }, asks_for_a_store);
    EXPECT_THAT([&] { std::ignore = queue.consume([](const Text&) {}); }, asks_for_a_store);
    EXPECT_THAT([&] { std::ignore = queue.pull(); }, asks_for_a_store);
    EXPECT_FALSE(queue.pull(0ms, {.retry = Retry::none()}));
    EXPECT_THAT([&] { queue.publish("later", {.delay = 1s}); }, asks_for_a_store);
}

TEST(WithoutAStore, AQueueWorksWithRetriesThatDoNotWait) {
    const FakeService service;
    const Bus bus = Bus::connect(service.url());
    bus.queue("jobs").publish("body");
    Inbox inbox;
    const Consumer failing =
        bus.queue("jobs").consume([](const Text&) { return Ack::retry(); }, {.retry = Retry::fixed(3, 0ms)});
    const Consumer dead = bus.queue("jobs.dlq").consume(inbox.handler(), {.retry = Retry::none()});
    EXPECT_EQ(inbox.wait_for(1).front().attempt(), 3);
}

TEST(WithoutAStore, AnotherQueueServiceIsNone) {
    const FakeService service;
    EXPECT_THAT([&] { std::ignore = Bus::connect(service.url() + "?store=" + service.url()); },
                ThrowsMessage<UsageError>(HasSubstr("not a store")));
}

}  // namespace
}  // namespace millrace::test
