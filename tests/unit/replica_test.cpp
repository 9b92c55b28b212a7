#include "transports/log/replica.hpp"

#include <gtest/gtest.h>

#include "testing/manual_scheduler.hpp"
#include "transports/memory/memory_storage.hpp"

namespace millrace::log {
namespace {

constexpr Instant never = Instant::max();

Operation claim(std::uint64_t worker, std::uint32_t count) {
    return {.worker = worker, .lease = std::chrono::hours{1}, .wanted = count, .idle = count};
}

class ReplicaTest : public testing::Test {
protected:
    ReplicaTest() { restore(); }

    /// Puts back, at the same address, a storage with ten messages and an empty journal.
    void restore() {
        log = storage.emplace(scheduler).declare("jobs", nullptr, never).id;
        const SendBatch::Part part{"jobs", Frame::of("body", {})};
        ASSERT_FALSE(storage->append({.parts = std::vector<Append::Part>(10, {log, &part})}, never));
    }

    Replica replica() { return {*storage, *scheduler, log}; }

    std::shared_ptr<Scheduler> scheduler = std::make_shared<detail::ManualScheduler>();
    std::optional<memory::MemoryStorage> storage;
    LogId log = 0;
};

TEST_F(ReplicaTest, CopiesAgreeWithoutReloading) {
    Replica first = replica();
    Replica second = replica();
    first.write(claim(1, 2), never);
    second.write(claim(2, 3), never);
    first.sync(never);
    EXPECT_EQ(first.ledger(), second.ledger());
    EXPECT_EQ(first.ledger().cursor(), 5);
    EXPECT_EQ(first.reloads() + second.reloads(), 0);
}

TEST_F(ReplicaTest, ALaggardCatchesUpFromTheSnapshot) {
    Replica laggard = replica();
    Replica leader = replica();
    laggard.write(claim(1, 1), never);
    leader.write(claim(2, 1), never);
    leader.write(claim(2, 1), never);
    leader.checkpoint(never);
    laggard.checkpoint(never);
    laggard.write(claim(1, 1), never);
    leader.sync(never);
    EXPECT_EQ(laggard.ledger(), leader.ledger());
    EXPECT_EQ(laggard.ledger().cursor(), 4);
}

TEST_F(ReplicaTest, OnlyTheFirstToAnswerAWakeUpWrites) {
    Replica first = replica();
    Replica second = replica();
    EXPECT_TRUE(first.write_if_first(claim(1, 10), never));
    EXPECT_FALSE(second.write_if_first(claim(2, 10), never));
    EXPECT_FALSE(second.write_if_first(claim(2, 10), never));
    EXPECT_EQ(second.version(), 1);
}

TEST_F(ReplicaTest, AForkedJournalReplacesWhatWasKnown) {
    for (const int other_entries : {0, 1, 2, 3}) {
        SCOPED_TRACE(other_entries);
        restore();
        Replica ahead = replica();
        ahead.write(claim(1, 4), never);
        ahead.write(claim(1, 4), never);

        restore();
        Replica other = replica();
        for (int count = 0; count < other_entries; ++count) {
            other.write(claim(2, 1), never);
        }
        ahead.sync(never);
        EXPECT_EQ(ahead.ledger(), other.ledger());
        EXPECT_EQ(ahead.version(), other.version());
        EXPECT_GT(ahead.reloads(), 0);
    }
}

TEST_F(ReplicaTest, ACheckpointFromALostHistoryTrimsNothing) {
    Replica ahead = replica();
    ahead.write(claim(1, 10), never);
    Operation finish = claim(1, 0);
    finish.settlement.done = {{ahead.ledger().spans().front().receipt, 0, 10}};
    ahead.write(finish, never);

    restore();
    Replica other = replica();
    other.write(claim(2, 1), never);
    other.write(claim(2, 1), never);
    ahead.checkpoint(never);
    EXPECT_EQ(storage->list("jobs", never).front().floor.sequence, 0);
    EXPECT_EQ(storage->snapshot(log, never), "");
}

}  // namespace
}  // namespace millrace::log
