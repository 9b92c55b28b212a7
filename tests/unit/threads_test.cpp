#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <millrace/bus.hpp>

namespace millrace {
namespace {

std::ptrdiff_t thread_count() {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, std::filesystem::directory_iterator{});
}

TEST(Threads, DoNotGrowWithTheNumberOfQueues) {
    constexpr int queues = 1000;
    constexpr int handler_threads = 4;
    constexpr int most_other_threads = 10;
    std::atomic<int> handled = 0;
    std::promise<void> last;
    const std::future<void> finished = last.get_future();
    const std::ptrdiff_t before = thread_count();
    const Bus bus = Bus::connect("memory:", {.handler_threads = handler_threads});
    std::vector<Consumer> consumers;
    for (int number = 0; number < queues; ++number) {
        const auto queue = bus.queue(std::to_string(number));
        consumers.push_back(queue.consume([&](const RawMessage&) {
            if (++handled == queues) {
                last.set_value();
            }
        }));
        queue.publish_async("body").detach();
    }
    ASSERT_EQ(finished.wait_for(std::chrono::seconds{30}), std::future_status::ready);
    EXPECT_LE(thread_count() - before, handler_threads + most_other_threads);
}

}  // namespace
}  // namespace millrace
