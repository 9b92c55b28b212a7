// The parts of the streams layer that do no I/O.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <millrace/adapter/partitions.hpp>
#include <millrace/errors.hpp>
#include <random>
#include <set>

#include "streams/balancer.hpp"
#include "streams/object_table.hpp"
#include "streams/scanner.hpp"

namespace millrace::streams {
namespace {

/// Drives a Scanner at random, and checks it against the plain rule: a key's events finish in order, once.
class ScannerModel {
public:
    explicit ScannerModel(unsigned seed) : random_{seed}, batches_{seed % 3 == 0}, max_held_{1 + (seed % 5)} {
        while (log_.size() < 80) {
            log_.emplace_back(1, static_cast<char>('a' + (random_() % 6)));
        }
        done_.resize(log_.size());
    }

    void run() {
        scanner_.emplace(Cursor{}, max_held_);
        for (int step = 0; step < 100'000 && scanner_->cursor().low_water() < log_.size(); ++step) {
            Scanner::Claim& lane = lanes_.at(batches_ ? 0 : random_() % lanes_.size());
            lane.empty() ? take(lane) : end(lane);
            if (const auto choice = random_() % 40; choice == 0) {
                scanner_.emplace(Cursor::decode(scanner_->cursor().encode()), max_held_);
                lanes_ = {};
            } else if (choice < 4) {
                scanner_->resume(std::nullopt);
                scanner_->wake(Instant{});
            }
        }
        EXPECT_THAT(done_, testing::Each(1));
    }

private:
    void take(Scanner::Claim& lane) {
        while (lane.size() < (batches_ ? 4U : 1U) && scanner_->position() < log_.size() && !scanner_->blocked()) {
            scanner_->offer(log_[scanner_->position()], lane);
        }
        scanner_->begin(lane);
    }

    void end(Scanner::Claim& lane) {
        const auto choice = random_() % 8;
        if (choice > 2) {
            for (const Scanner::Taken& taken : lane) {
                for (std::size_t earlier = 0; earlier < taken.sequence; ++earlier) {
                    ASSERT_TRUE(log_[earlier] != taken.key || done_[earlier] == 1);
                }
                ++done_[taken.sequence];
            }
            scanner_->finish(lane);
        } else if (choice == 0 || lane.size() > 1) {
            scanner_->give_back(lane);
        } else if (choice == 1) {
            scanner_->postpone(lane, Instant{}, true);
        } else {
            scanner_->halt(lane, "no");
        }
        lane.clear();
    }

    std::minstd_rand random_;
    bool batches_;
    std::size_t max_held_;
    std::vector<std::string> log_;
    std::vector<int> done_;
    std::array<Scanner::Claim, 3> lanes_;
    std::optional<Scanner> scanner_;
};

TEST(Scanner, FinishesEachKeyInOrderAndOnceThroughFailuresBatchesAndRestarts) {
    for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        ScannerModel{seed}.run();
    }
}

TEST(Scanner, AnEventThatWasLostWhileItRanDoesNotPassThoseThatTakeItsPlace) {
    Scanner scanner{{.seen = 12}, 10};
    Scanner::Claim lost;
    Scanner::Claim passed;
    scanner.offer("a", lost);
    scanner.begin(lost);
    scanner.fork(5);
    EXPECT_FALSE(scanner.offer("a", passed));
    scanner.finish(lost);
    EXPECT_EQ(scanner.position(), 5);
}

TEST(Balancer, IsEvenMovesFewIgnoresOrderAndSettles) {
    for (unsigned seed = 1; seed <= 300; ++seed) {
        std::minstd_rand random{seed};
        Assignment current;
        for (std::uint32_t partition = 0; partition <= seed % 17; ++partition) {
            current[partition] = 0;
        }
        std::vector<Candidate> members;
        for (std::uint64_t id = 1; id <= 6; ++id) {
            members.push_back({id});
            const Assignment target = balance(current, members, seed);
            std::ranges::shuffle(members, random);
            ASSERT_EQ(balance(current, members, seed), target);
            ASSERT_EQ(balance(target, members, seed), target);
            std::map<std::uint64_t, std::size_t> shares;
            for (const auto& [partition, owner] : target) {
                ++shares[owner];
                ASSERT_THAT(owner, testing::AnyOf(id, current[partition])) << "only the newcomer gains";
            }
            for (const Candidate& member : members) {
                ASSERT_LE(shares[member.id] - (target.size() / id), 1);
            }
            current = target;
        }
    }
}

TEST(ObjectTable, FindsWhatASetWouldThroughGrowthAndErasures) {
    std::minstd_rand random{1};
    ObjectTable table;
    std::set<std::string> model;
    for (int step = 0; step < 20'000; ++step) {
        const std::string key = std::to_string(random() % 250);
        ASSERT_EQ(table.use(key, {}).reused, !model.insert(key).second);
        if (random() % 2 == 0) {
            table.erase(key);
            model.erase(key);
        }
    }
    EXPECT_EQ(table.size(), model.size());
}

TEST(ObjectTable, MakesRoomWithTheOldestThatIsNeitherRunningNorReused) {
    ObjectTable table;
    for (const char* key : {"running", "reused", "old", "new", "reused"}) {
        std::ignore = table.use(key, {});
    }
    ObjectTable::Evicted evicted;
    table.shrink(3, [](std::string_view key) { return key == "running"; }, evicted);
    EXPECT_EQ(table.size(), 3);
    EXPECT_FALSE(table.use("old", {}).reused);
}

TEST(Position, TextEqualityOrderAndHashAgreeInBothDirections) {
    const std::vector<Position> rising{{"d:%", 1}, {"d:%", 1, 2}, {"d:%", 1, 0, "a:b"}, {"d:%", 1ULL << 40U}};
    for (const Position& left : rising) {
        const Position copy = Position::parse(left.to_string());
        EXPECT_EQ(std::hash<Position>{}(copy), std::hash<Position>{}(left));
        for (const Position& right : rising) {
            EXPECT_TRUE((copy <=> right) == (&left <=> &right));
            EXPECT_EQ(copy == right, &left == &right);
        }
    }
    EXPECT_EQ(Position("d", 7, 2, "p").to_string(), "v1:d:7:2:p");
    for (const char* text : {"", "v2:d:1:0:", "v1:d:x:0:", "v1:d:1:0", "v1:d:1:0::"}) {
        EXPECT_THROW(std::ignore = Position::parse(text), UsageError) << text;
    }
}

TEST(Position, ForeignDomainsAreUnorderedAndNeverEqual) {
    EXPECT_NE(Position("a", 1), Position("b", 1));
    EXPECT_TRUE((Position("a", 1) <=> Position("b", 1)) == std::partial_ordering::unordered);
}

TEST(StreamCache, KeepsAHardByteBudgetAndAnOversizeBlockCostsNothing) {
    const auto block = [](std::uint64_t first, std::size_t size) {
        auto made = std::make_shared<Block>();
        made->first = first;
        made->end = first + 1;
        made->frame = Frame::of(std::string(size, 'x'), {});
        return made;
    };
    constexpr std::uint64_t far = 1ULL << 33U;
    const auto cache = make_stream_cache(2 * block(0, 1000)->bytes());
    for (const std::uint64_t first : {std::uint64_t{0}, std::uint64_t{1}, far}) {
        cache->put(1, block(first, 1000));
    }
    cache->put(1, block(2, 10'000));
    EXPECT_TRUE(cache->find(1, 1) && cache->find(1, far));
    EXPECT_FALSE(cache->find(1, 0) || cache->find(1, 2) || cache->find(0, 1));
}

}  // namespace
}  // namespace millrace::streams
