#include <gtest/gtest.h>

#include <millrace/adapter/checkpointer.hpp>
#include <millrace/errors.hpp>
#include <thread>

#include "testing/manual_scheduler.hpp"
#include "transports/memory/memory_store.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

constexpr Instant never = Instant::max();

struct WatchedStore final : Store {
    explicit WatchedStore(std::shared_ptr<Scheduler> scheduler) : real{std::move(scheduler)} {}

    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override {
        return real.scan(from, to, most, deadline);
    }

    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override {
        if (failing) {
            throw Unavailable{"down"};
        }
        EXPECT_FALSE(writing.exchange(true)) << "writes overlap";
        std::this_thread::yield();
        ++commits;
        writing = false;
        return real.commit(writes, version, deadline);
    }

    memory::MemoryStore real;
    bool failing = false;
    std::atomic<bool> writing{false};
    std::atomic<int> commits{0};
};

struct Checkpoints : testing::Test {
    [[nodiscard]] std::unique_ptr<Checkpointer> loaded(CheckpointOptions options = {}) const {
        auto made = std::make_unique<Checkpointer>(store, clock, "k", std::move(options));
        made->load(never);
        return made;
    }
    [[nodiscard]] std::string stored(std::string_view key = "k") const {
        return store->get(key, never).value_or(Store::Record{}).value;
    }

    std::shared_ptr<detail::ManualScheduler> clock = std::make_shared<detail::ManualScheduler>();
    std::shared_ptr<WatchedStore> store = std::make_shared<WatchedStore>(clock);
};

TEST_F(Checkpoints, AreLoadedFirstThrottledCoalescedAndFlushedAtStop) {
    EXPECT_THROW(Checkpointer(store, clock, "k").update("0"), UsageError);
    auto writer = loaded();
    for (const char* checkpoint : {"1", "2", "3"}) {
        writer->update(checkpoint);
        writer->flush_if_due(never);
    }
    EXPECT_EQ(stored(), "1");
    clock->run_until(clock->now() + 1s);
    writer->flush_if_due(never);
    EXPECT_EQ(stored(), "3");
    EXPECT_EQ(store->commits, 2);
    writer->update("4");
    writer.reset();
    EXPECT_EQ(Checkpointer(store, clock, "k").load(never), "4");
}

TEST_F(Checkpoints, AStaleOwnerCannotMoveOneBackAndAConflictIsReconciled) {
    const auto stale = loaded({.before = std::less<>{}});
    const auto fenced = loaded({.may_replace = [](std::string_view) { return false; }});
    loaded()->update("5");
    stale->update("3");
    EXPECT_TRUE(stale->flush(never));
    fenced->update("9");
    EXPECT_FALSE(fenced->flush(never));
    EXPECT_EQ(stored(), "5");

    loaded()->update("6");
    stale->update("7");
    stale->update("1");
    EXPECT_TRUE(stale->flush(never));
    EXPECT_EQ(stored(), "7");
}

TEST_F(Checkpoints, AFailedWriteIsRetriedWithWhatGoesWithIt) {
    const auto writer = loaded();
    writer->update("1", {{.key = "state", .value = "s"}});
    store->failing = true;
    EXPECT_THROW(writer->flush(never), Unavailable);
    store->failing = false;
    EXPECT_TRUE(writer->flush(never));
    EXPECT_EQ(stored() + stored("state"), "1s");
}

TEST_F(Checkpoints, WritesNeverOverlap) {
    const auto writer = loaded({.before = std::less<>{}});
    const auto write = [&] {
        for (int number = 100; number <= 300; ++number) {
            writer->update(std::to_string(number));
            writer->flush(never);
        }
    };
    std::thread other{write};
    write();
    other.join();
    EXPECT_EQ(stored(), "300");
}

}  // namespace
}  // namespace millrace
