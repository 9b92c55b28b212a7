// Subscribers in processes of their own, which join, leave, freeze and die.

#include <unistd.h>

#include <fcntl.h>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include "hazards/fixture.hpp"
#include "support/process.hpp"

namespace millrace::test::hazards {
namespace {

constexpr auto url_variable = "MILLRACE_HAZARD_SUBSCRIBER_URL";
constexpr auto lease_variable = "MILLRACE_HAZARD_SUBSCRIBER_LEASE_MS";
constexpr int streams = 32;

/// Prints each event that it has handled, and leaves cleanly at SIGTERM.
void work(const std::string& url, Duration lease) {
    static std::atomic<bool> leaving{false};
    std::ignore = std::signal(SIGTERM, [](int) { leaving = true; });
    const Bus bus = Bus::connect(url);
    const auto handler = [](const Event<std::string>& event) {
        if (event.payload() == "die") {
            kill(getpid(), SIGKILL);
        }
        const std::string line = std::string{event.key()} + ' ' + event.payload() + '\n';
        std::ignore = write(STDOUT_FILENO, line.data(), line.size());
    };
    Subscription subscription = bus.streams("p").subscribe_namespace(
        "n", "s", handler, {.concurrency = 2, .when_exhausted = Recourse::dead_letter, .lease = lease});
    while (!leaving && !subscription.wait_for(10ms)) {
    }
}

/// Turns this program into a subscriber, in place of running the tests, when the variable is set.
class SubscriberMode : public testing::Environment {
    void SetUp() override {
        const char* url = std::getenv(url_variable);
        if (const char* lease = std::getenv(lease_variable); url != nullptr && lease != nullptr) {
            work(url, Duration{std::stoi(lease)});
            std::_Exit(0);
        }
    }
};

[[maybe_unused]] const auto* const subscriber_mode = testing::AddGlobalTestEnvironment(new SubscriberMode);

class StreamWorkers : public PostgresTest {
protected:
    [[nodiscard]] Process start_worker(Duration lease = default_partition_lease) const {
        return Process{
            {std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=*"},
            {.out = &output_, .environment = {{url_variable, url()}, {lease_variable, std::to_string(lease.count())}}}};
    }

    /// Publishes a rising number to every stream, again and again.
    [[nodiscard]] std::jthread load(const Streams<std::string>& provider) {
        return std::jthread{[this, provider](const std::stop_token& stop) {
            for (; !stop.stop_requested(); ++rounds_) {
                std::vector<Confirm> confirms;
                for (const std::string& key : numbered("k", streams)) {
                    confirms.push_back(provider.stream("n", key).publish_async(std::to_string(rounds_)));
                }
                std::ranges::for_each(confirms, &Confirm::wait);
            }
        }};
    }

    /// Whether all the partitions have owners, and there are this many.
    static bool shared_by(const Streams<std::string>& provider, std::size_t count) {
        return eventually([&] {
            std::set<std::string> owners;
            for (const SubscriptionInfo& info : provider.subscriptions()) {
                for (const auto& partition : info.partitions) {
                    owners.insert(partition.owner);
                }
            }
            return owners.size() == count && !owners.contains("");
        });
    }

    static bool caught_up(const Streams<std::string>& provider) {
        const std::vector<SubscriptionInfo> found = provider.subscriptions();
        return !found.empty() &&
               std::ranges::all_of(found[0].partitions, [](const auto& each) { return each.lag == 0; });
    }

    /// Expects that no event was lost or came before an earlier one of its stream, and returns the repeats.
    [[nodiscard]] int check_output() const {
        std::istringstream lines{read_file(folder() / "handled")};
        std::map<std::string, int> next;
        int repeats = 0;
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with('k')) {
                int& expected = next[line.substr(0, line.find(' '))];
                const int number = std::stoi(line.substr(line.find(' ')));
                EXPECT_LE(number, expected) << line;
                repeats += number < expected ? 1 : 0;
                expected = std::max(expected, number + 1);
            }
        }
        EXPECT_THAT(next, testing::AllOf(testing::SizeIs(streams), testing::Each(testing::Pair(testing::_, rounds_))));
        return repeats;
    }

    void publish_round(const Streams<std::string>& provider) {
        for (const std::string& key : numbered("k", streams)) {
            provider.stream("n", key).publish(std::to_string(rounds_));
        }
        ++rounds_;
    }

private:
    File output_{folder() / "handled", O_WRONLY | O_CREAT | O_APPEND};
    int rounds_ = 0;
};

TEST_F(StreamWorkers, JoiningAndLeavingUnderLoadLosesAndRepeatsNothing) {
    const Bus bus = connect();
    const auto provider = bus.streams("p");
    std::jthread publisher = load(provider);
    Process first = start_worker();
    ASSERT_TRUE(shared_by(provider, 1));
    const Process second = start_worker();
    const Process third = start_worker();
    ASSERT_TRUE(shared_by(provider, 3));
    first.signal(SIGTERM);
    EXPECT_EQ(first.wait().status, 0);
    ASSERT_TRUE(shared_by(provider, 2));

    publisher = {};
    ASSERT_TRUE(eventually([&] { return caught_up(provider); }));
    EXPECT_EQ(check_output(), 0);
}

TEST_F(StreamWorkers, AFrozenOrKilledWorkerIsReplacedWithinTwoLeasesAndNothingIsLost) {
    const Bus bus = connect();
    const auto provider = bus.streams("p");
    std::jthread publisher = load(provider);
    constexpr Duration lease = 2s;
    Process victim = start_worker(lease);
    const Process survivor = start_worker(lease);
    for (const int signal : {SIGSTOP, SIGKILL}) {
        ASSERT_TRUE(shared_by(provider, 2));
        victim.signal(signal);
        const auto struck = std::chrono::steady_clock::now();
        ASSERT_TRUE(shared_by(provider, 1));
        EXPECT_LT(std::chrono::steady_clock::now() - struck, 2 * lease);
        if (signal == SIGSTOP) {
            victim.signal(SIGCONT);
            EXPECT_TRUE(eventually([&] { return victim.error().find("lease") != std::string::npos; }));
        }
    }
    publisher = {};
    ASSERT_TRUE(eventually([&] { return caught_up(provider); }));
    std::ignore = check_output();
}

TEST_F(StreamWorkers, AnEventThatKeepsKillingItsProcessMeetsItsRecourseAndItsNeighboursDoNot) {
    const Bus bus = connect();
    const auto provider = bus.streams("p", {.partitions = 2});
    publish_round(provider);
    provider.stream("n", "k0").publish("die");
    publish_round(provider);

    bool done = false;
    for (int deaths = 0; !done && deaths < 15; ++deaths) {
        Process worker = start_worker(500ms);
        ASSERT_TRUE(eventually([&] { return !worker.running() || (done = caught_up(provider)); }));
    }
    ASSERT_TRUE(done);
    EXPECT_THAT(take_all(bus.queue("p.dlq")), ElementsAre("die"));
    std::ignore = check_output();
}

using StreamServer = OwnServerTest;

TEST_F(StreamServer, ASubscriptionReconnectsAndResumesAfterTheServerIsKilled) {
    const Bus bus = connect_to(url());
    const auto stream = bus.streams("p").stream("n", "k");
    Inbox inbox;
    const Subscription subscription =
        stream.subscribe("s", [&](const RawEvent& event) { inbox.add(std::string{event.body()}); });
    stream.publish("before");
    server().kill();
    server().start();
    stream.publish("after");

    ASSERT_TRUE(eventually([&] { return inbox.has("after"); }));
    EXPECT_THAT(inbox.bodies(), ElementsAre("before", "after"));
}

}  // namespace
}  // namespace millrace::test::hazards
