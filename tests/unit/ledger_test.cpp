#include "transports/log/ledger.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace millrace::log {
namespace {

using namespace std::chrono_literals;
using Standing = Delivery::Standing;

constexpr Duration lease = 1s;

Ledger round_trip(const Ledger& ledger) {
    std::string stored;
    detail::Writer out{stored};
    ledger.encode(out);
    detail::Reader in{stored};
    return Ledger::decode(in);
}

/// A ledger, and the journal entry that comes next.
struct Journal {
    Ledger ledger;
    JournalEntry entry{.head = 10, .data = {}};

    /// Returns the entry's token, which is the receipt of what it leased.
    std::uint64_t write(Operation operation) {
        operation.lease = lease;
        entry.token = ++entry.version;
        ledger.apply(operation, entry);
        return entry.token;
    }

    std::uint64_t claim(std::uint64_t worker, std::uint32_t count) {
        return write({.worker = worker, .wanted = count, .idle = count, .isolate = true});
    }

    /// Lets every worker's lease run out, as seen by a bystander.
    void reap() {
        for (int step = 0; step < 2; ++step) {
            entry.at += lease;
            write({.worker = 99});
        }
    }

    [[nodiscard]] std::uint64_t held_by(std::uint64_t worker) const {
        std::uint64_t count = 0;
        for (const Ledger::Span& span : ledger.spans()) {
            count += span.owner == worker ? span.range.size() : 0;
        }
        return count;
    }
};

/// Random workers on a ledger, and a model of it that has an entry for each message.
class Simulation {
public:
    explicit Simulation(std::uint64_t seed) : random_{seed} {}

    void step() {
        journal_.entry.head += below(4);
        journal_.entry.at += Duration{below(10) == 0 ? below(900) : below(20)};
        Operation operation{.worker = 1 + below(4), .lease = lease, .isolate = below(2) == 0, .leave = below(20) == 0};
        operation.wanted = static_cast<std::uint32_t>(below(8));
        operation.idle = static_cast<std::uint32_t>(below(operation.wanted + 1));
        for (std::uint64_t count = below(4); count > 0 && !granted_[operation.worker].empty(); --count) {
            const std::vector<ReceiptRange>& granted = granted_[operation.worker];
            ReceiptRange range = granted[granted.size() - 1 - below(std::min<std::size_t>(granted.size(), 6))];
            const std::uint64_t skipped = below(range.count);
            range = {range.receipt, range.first + skipped, 1 + below(range.count - skipped)};
            (below(4) == 0 ? operation.settlement.returned : operation.settlement.done).push_back(range);
        }
        apply(operation);
    }

    /// One worker, once the others are gone, must be able to finish everything.
    void finish() {
        for (int turn = 0; turn < 2000 && (!out_.empty() || seen_ < journal_.entry.head); ++turn) {
            journal_.entry.at += lease;
            apply({.worker = 9,
                   .lease = lease,
                   .settlement = {.done = std::exchange(granted_[9], {})},
                   .wanted = 50,
                   .idle = 50,
                   .isolate = true});
        }
        EXPECT_TRUE(out_.empty());
        EXPECT_EQ(journal_.ledger.cursor(), journal_.entry.head);
        EXPECT_TRUE(journal_.ledger.workers().empty());
    }

private:
    struct Lease {
        std::uint64_t receipt = 0;
        std::uint64_t owner = 0;
    };

    std::uint64_t below(std::uint64_t end) { return random_() % end; }

    void apply(const Operation& operation) {
        Ledger copy = round_trip(journal_.ledger);
        const std::uint64_t token = journal_.write(operation);
        copy.apply(Operation::decode(operation.encode()), journal_.entry);
        ASSERT_EQ(copy, journal_.ledger) << "a copy that is given the same entry must agree";
        settle_in_model(operation);
        compare(operation, token);
    }

    void settle_in_model(const Operation& operation) {
        const auto named = [](const std::vector<ReceiptRange>& ranges, const auto& message) {
            return std::ranges::any_of(ranges, [&](const ReceiptRange& range) {
                return range.receipt == message.second.receipt && message.first - range.first < range.count;
            });
        };
        heard_[operation.worker] = journal_.entry.at;
        std::erase_if(out_, [&](const auto& message) { return named(operation.settlement.done, message); });
        for (auto& message : out_) {
            if (named(operation.settlement.returned, message) ||
                (operation.leave && message.second.owner == operation.worker)) {
                message.second.owner = 0;
            }
        }
        for (; seen_ < journal_.ledger.cursor(); ++seen_) {
            out_[seen_] = {};
        }
    }

    void compare(const Operation& operation, std::uint64_t token) {
        auto expected = out_.begin();
        std::uint64_t leased = 0;
        for (const Ledger::Span& span : journal_.ledger.spans()) {
            ASSERT_GT(span.range.size(), 0);
            if (span.receipt == token) {
                ASSERT_EQ(span.owner, operation.worker);
                granted_[span.owner].push_back({token, span.range.first, span.range.size()});
                leased += span.range.size();
            }
            for (std::uint64_t message = span.range.first; message < span.range.end; ++message, ++expected) {
                ASSERT_TRUE(expected != out_.end() && expected->first == message) << "lost or revived: " << message;
                Lease& before = expected->second;
                if (before.owner != 0 && (before.owner != span.owner || before.receipt != span.receipt)) {
                    ASSERT_GE(journal_.entry.at - heard_[before.owner], lease) << "taken from a live worker";
                }
                ASSERT_TRUE(span.receipt == token ||
                            (span.receipt == before.receipt && (span.owner == before.owner || span.owner == 0)));
                before = {span.receipt, span.owner};
            }
        }
        ASSERT_TRUE(expected == out_.end()) << "lost: " << expected->first;
        ASSERT_LE(leased, operation.wanted);
        ASSERT_LE(journal_.ledger.cursor(), journal_.entry.head);
    }

    std::mt19937_64 random_;
    Journal journal_;
    std::uint64_t seen_ = 0;
    std::map<std::uint64_t, Lease> out_;  ///< by message: those that were ever leased, and are not done
    std::map<std::uint64_t, Timestamp> heard_;
    std::map<std::uint64_t, std::vector<ReceiptRange>> granted_;
};

TEST(Ledger, LosesNothingAndLeasesNothingTwice) {
    for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Simulation simulation{seed};
        for (int step = 0; step < 150 && !HasFailure(); ++step) {
            simulation.step();
        }
        simulation.finish();
    }
}

TEST(Ledger, AfterAStallEveryWorkerGetsTimeToRenew) {
    Journal journal;
    journal.claim(1, 5);
    journal.claim(2, 5);
    journal.entry.at += 1h;
    journal.claim(1, 5);
    EXPECT_EQ(journal.held_by(2), 5);
    journal.write({.worker = 2});
    journal.entry.at += lease / 2;
    journal.claim(1, 5);
    EXPECT_EQ(journal.held_by(2), 5);
}

TEST(Ledger, AClockThatIsSetBackDoesNotProlongALease) {
    Journal journal;
    journal.claim(1, 5);
    journal.entry.at -= 24h;
    journal.write({.worker = 2});
    journal.reap();
    EXPECT_EQ(journal.held_by(1), 0);
}

TEST(Ledger, AReapedWorkerCanFinishWhatNobodyHasTaken) {
    Journal journal;
    const std::uint64_t receipt = journal.claim(1, 10);
    journal.reap();
    journal.claim(2, 4);
    journal.write({.worker = 1, .settlement = {.done = {{receipt, 0, 10}}}});
    EXPECT_EQ(journal.held_by(2), 4);
    EXPECT_EQ(journal.held_by(0), 0);
}

TEST(Ledger, ADeathIsChargedOnlyToAMessageThatRanAlone) {
    Journal journal;
    for (const auto& [standing, count] : std::initializer_list<std::pair<Standing, std::uint64_t>>{
             {Standing::fresh, 10}, {Standing::redelivered, 10}, {Standing::isolated, 1}, {Standing::isolated, 1}}) {
        journal.claim(1, 10);
        EXPECT_EQ(journal.ledger.spans().front().standing(), standing);
        EXPECT_EQ(journal.held_by(1), count);
        journal.reap();
    }
    ASSERT_EQ(journal.ledger.spans().size(), 2);
    EXPECT_EQ(journal.ledger.spans()[0].standing(), Standing::unfit);
    EXPECT_EQ(journal.ledger.spans()[1].standing(), Standing::isolated);
}

TEST(Ledger, TheFloorPassesASlowJobOnlyAfterAWhile) {
    Journal journal;
    const std::uint64_t receipt = journal.claim(1, 10);
    journal.write({.worker = 1, .settlement = {.done = {{receipt, 0, 2}, {receipt, 3, 7}}}});
    EXPECT_EQ(journal.ledger.floor(journal.entry.at), 2);
    EXPECT_EQ(journal.ledger.floor(journal.entry.at + 1min), 10);
}

TEST(Ledger, ADropCountsWhatNobodyHoldsOnce) {
    Journal journal;
    const std::uint64_t receipt = journal.claim(1, 4);
    journal.write({.worker = 1, .settlement = {.returned = {{receipt, 2, 2}}}});
    journal.write({.worker = 2, .drop_below = 7});
    journal.write({.worker = 2, .drop_below = 7});
    EXPECT_EQ(journal.ledger.dropped(), 5);
    EXPECT_EQ(journal.held_by(1), 2);
    EXPECT_EQ(journal.ledger.cursor(), 7);
    EXPECT_EQ(round_trip(journal.ledger), journal.ledger);
}

}  // namespace
}  // namespace millrace::log
