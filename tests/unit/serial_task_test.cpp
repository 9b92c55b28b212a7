#include "adapter/serial_task.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

#include "runtime/thread_scheduler.hpp"
#include "testing/manual_scheduler.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;
using Times = std::vector<Duration>;

class SerialTaskTest : public testing::Test {
protected:
    SerialTaskTest() {
        task.bind(owner, [this] {
            runs.push_back(std::chrono::floor<Duration>(scheduler->now() - start));
            return work();
        });
    }

    const Times& runs_in_an_hour() {
        scheduler->run_until(start + 1h);
        return runs;
    }

    std::shared_ptr<ManualScheduler> scheduler = std::make_shared<ManualScheduler>();
    Instant start = scheduler->now();
    std::shared_ptr<int> owner = std::make_shared<int>();
    SerialTask task{scheduler, Scheduler::Pool::io};
    SerialTask::Work work = Instant::max;
    Times runs;
};

TEST_F(SerialTaskTest, RequestsBeforeARunMergeIntoIt) {
    task.request();
    task.request();
    task.run_here_if_idle();
    EXPECT_EQ(runs, Times{});
    EXPECT_EQ(runs_in_an_hour(), Times{0s});
}

TEST_F(SerialTaskTest, RequestsDuringARunMergeIntoOneMore) {
    work = [this] {
        if (runs.size() == 1) {
            task.request();
            task.run_here_if_idle();
        }
        return Instant::max();
    };
    task.run_here_if_idle();
    EXPECT_EQ(runs, Times{0s});
    EXPECT_EQ(runs_in_an_hour(), (Times{0s, 0s}));
}

TEST_F(SerialTaskTest, TheWorkSaysWhenToRunAgain) {
    const std::array next{Instant::min(), start + 5s, Instant::max()};
    work = [&] { return next.at(runs.size() - 1); };
    task.request();
    EXPECT_EQ(runs_in_an_hour(), (Times{0s, 0s, 5s}));
}

TEST_F(SerialTaskTest, TheSoonestTimerStandsInForTheOthers) {
    task.request_at(start + 9s);
    task.request_at(start + 2s);
    task.request_at(start + 5s);
    EXPECT_EQ(runs_in_an_hour(), Times{2s});
}

TEST_F(SerialTaskTest, NothingRunsOnceTheOwnerIsGone) {
    task.request();
    task.request_at(start + 1s);
    owner.reset();
    EXPECT_EQ(runs_in_an_hour(), Times{});
}

TEST(SerialTask, OnThreadsRunsNeverOverlapAndNoRequestIsLost) {
    constexpr int total = 4000;
    const std::shared_ptr<Scheduler> scheduler = make_thread_scheduler(1);
    const auto owner = std::make_shared<int>();
    std::atomic<int> requests = 0;
    std::atomic<int> inside = 0;
    std::atomic<int> overlaps = 0;
    int seen = 0;
    std::promise<void> saw_all;
    const std::future<void> finished = saw_all.get_future();
    SerialTask task{scheduler, Scheduler::Pool::io};
    task.bind(owner, [&] {
        overlaps += inside++;
        if (std::exchange(seen, requests.load()) < total && seen == total) {
            saw_all.set_value();
        }
        --inside;
        return Instant::max();
    });
    const auto ask = [&](void (SerialTask::*how)()) {
        for (int count = 0; count < total / 2; ++count) {
            ++requests;
            (task.*how)();
        }
    };
    std::thread other{ask, &SerialTask::request};
    ask(&SerialTask::run_here_if_idle);
    other.join();
    EXPECT_EQ(finished.wait_for(30s), std::future_status::ready);
    scheduler->shut_down();
    EXPECT_EQ(overlaps, 0);
}

}  // namespace
}  // namespace millrace::detail
