// Workers in processes of their own, which die or freeze.

#include <unistd.h>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include "hazards/fixture.hpp"
#include "support/process.hpp"

namespace millrace::test::hazards {
namespace {

constexpr auto url_variable = "MILLRACE_HAZARD_WORKER_URL";
constexpr Duration short_lease = 400ms;

/// Prints each body that it has handled, and ends once the queue is empty. Two bodies are orders.
void work(const std::string& url) {
    const Bus bus = Bus::connect(url);
    const TextQueue queue = bus.queue("jobs");
    const Consumer consumer = queue.consume(
        [](const TextMessage& message) {
            if (message.payload() == "die") {
                kill(getpid(), SIGKILL);
            }
            std::cout << '<' << message.payload() << '>' << std::flush;
            if (message.payload() == "await input") {
                std::cin.get();
            }
        },
        {.lease = short_lease});
    EXPECT_TRUE(eventually([&] { return is_empty(queue); }));
}

/// Turns this program into a worker, in place of running the tests, when the variable is set.
class WorkerMode : public testing::Environment {
    void SetUp() override {
        if (const char* url = std::getenv(url_variable)) {
            work(url);
            std::_Exit(0);
        }
    }
};

[[maybe_unused]] const auto* const worker_mode = testing::AddGlobalTestEnvironment(new WorkerMode);

class WorkerDeath : public EachDatabaseTest {
protected:
    [[nodiscard]] Process start_worker(const File* input = nullptr) const {
        return Process{{std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=*"},
                       {.in = input, .environment = {{url_variable, url()}}}};
    }
};

TEST_P(WorkerDeath, AMessageThatKillsItsWorkerIsParkedAndItsNeighboursAreNot) {
    const Bus bus = connect();
    Bodies bodies = numbered("innocent", 100);
    bodies[60] = "die";
    bus.queue("jobs").publish_batch(bodies);

    std::string handled;
    int deaths = 0;
    for (int status = -1; status != 0 && deaths < 10; deaths += status != 0 ? 1 : 0) {
        const Outcome outcome = start_worker().wait();
        status = outcome.status;
        ASSERT_THAT(status, testing::AnyOf(0, 128 + SIGKILL)) << outcome.error;
        handled += outcome.out;
    }

    EXPECT_GE(deaths, 2) << "one death proves nothing";
    EXPECT_TRUE(is_empty(bus.queue("jobs")));
    EXPECT_THAT(take_all(bus.queue("jobs.parked")), ElementsAre("die"));
    EXPECT_TRUE(is_empty(bus.queue("jobs.dlq")));
    std::erase(bodies, "die");
    for (const std::string& body : bodies) {
        EXPECT_THAT(handled, HasSubstr('<' + body + '>'));
    }
}

TEST_P(WorkerDeath, AFrozenWorkerIsFenced) {
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    queue.publish("await input");
    Pipe input = Pipe::open();
    Process frozen = start_worker(&input.reader);
    ASSERT_TRUE(eventually([&] { return frozen.out().ends_with("<await input>"); }));
    // SQLite's write lock would stay with a process that was stopped in a commit.
    sql(on_postgres() ? "BEGIN" : "BEGIN IMMEDIATE");
    frozen.signal(SIGSTOP);
    ASSERT_TRUE(eventually([&] {
        return read_file("/proc/" + std::to_string(frozen.pid()) + "/status").find("(stopped)") != std::string::npos;
    }));
    sql("COMMIT");

    auto taken_over = queue.pull(patience);
    ASSERT_TRUE(taken_over);
    EXPECT_TRUE(taken_over->redelivered());
    queue.publish("next");
    input.writer.close();
    frozen.signal(SIGCONT);
    ASSERT_TRUE(eventually([&] { return frozen.out().ends_with("<next>") && queue.peek().size() <= 1; }));

    ASSERT_EQ(queue.peek().size(), 1) << "the late ack must not settle another's lease";
    EXPECT_EQ(queue.peek().front().body(), "await input");
    taken_over->accept();
    EXPECT_THAT(frozen.wait().error, HasSubstr("lease"));
}

MILLRACE_ON_EACH_DATABASE(WorkerDeath);

}  // namespace
}  // namespace millrace::test::hazards
