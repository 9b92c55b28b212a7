#include <gtest/gtest.h>

#include <millrace/test_bus.hpp>

namespace millrace {
namespace {

using namespace std::chrono_literals;

/// Publishes when it is evicted.
class Farewell {
public:
    explicit Farewell(Queue<std::string> queue) : queue_{std::move(queue)} {}
    Farewell(const Farewell&) = delete;
    Farewell& operator=(const Farewell&) = delete;
    ~Farewell() { queue_.publish_async("gone").detach(); }

    void operator()(const Event<std::string>& /*event*/) const {}

private:
    Queue<std::string> queue_;
};

TEST(HandlerObject, ThatPublishesAsItIsEvictedInheritsFromNoEvent) {
    TestBus bus;
    const auto farewells = bus.queue("farewells");
    const auto provider = bus.streams("devices", {.partitions = 1});
    provider.stream("n", "first").publish("1");
    provider.stream("n", "second").publish("2");
    const Subscription subscription = provider.subscribe_namespace(
        "n", "twins", [&](const StreamId&) { return Farewell{farewells}; }, {.max_objects = 1});
    bus.advance(1s);

    const std::vector<RawMessage> published = farewells.peek();
    ASSERT_EQ(published.size(), 1);
    EXPECT_EQ(published.front().causation(), "");
}

}  // namespace
}  // namespace millrace
