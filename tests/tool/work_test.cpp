#include <csignal>
#include <thread>

#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Work : public ToolTest {
protected:
    /// The words that run `script` for each message.
    [[nodiscard]] static Words working(const std::string& script, Words options = {}) {
        options.insert(options.begin(), {"work", "q"});
        options.insert(options.end(), {"--", "sh", "-c", script});
        return options;
    }

    /// Why a message is a dead letter after one run of `script`.
    [[nodiscard]] std::string reason_after(const std::string& script, const std::string& timeout = "1h") const {
        send("job");
        expect_success(tool(working(script, {"--attempts", "1", "--idle", "0s", "--timeout", timeout})));
        const auto dead = messages("q.dlq");
        return dead.empty() ? "(no dead letter)" : std::string{dead.back().reason()};
    }

    void expect_unspent() const {
        ASSERT_THAT(bodies(), ElementsAre("job"));
        EXPECT_EQ(messages().front().attempt(), 1);
        EXPECT_EQ(stats().in_flight, 0U);
    }

    /// Prints the process id of a helper in the background, and waits for it.
    static constexpr auto endless_job = "sleep 600 & echo $!; wait";

    [[nodiscard]] static bool ends(const std::string& pid_line) {
        return eventually([status = "/proc/" + lines_of(pid_line).at(0) + "/status"] {
            return run({"grep", "-qs", "^State:.[^Z]", status}).status != 0;
        });
    }
};

TEST_P(EachDatabase, WorkAcceptsOnSuccessAndDeadLettersAfterTheLastAttempt) {
    send("good\nbad\n");
    Process worker =
        start({"work", "q", "--attempts", "2", "--", "sh", "-c",
               R"(b=$(cat); echo "$b $MILLRACE_ATTEMPT"; [ $b = good ] || { echo "no $b" >&2; exit 3; })"});
    ASSERT_TRUE(eventually([this] { return stats("q.dlq").ready == 1; }));
    worker.signal(SIGTERM);
    const Outcome outcome = worker.wait();
    expect_success(outcome);
    EXPECT_EQ(outcome.out, "good 1\nbad 1\nbad 2\n");
    EXPECT_THAT(outcome.error, HasSubstr("no bad\n"));
    EXPECT_THAT(bodies(), IsEmpty());
    EXPECT_EQ(tool({"peek", "q.dlq"}).out, "bad\tsource=q attempts=2 reason=no bad\n");
}

TEST_F(Work, PassesArgumentsUntouchedAndUsesNoShell) {
    send("job");
    EXPECT_EQ(tool({"work", "q", "--idle", "0s", "--", "printf", "<%s>", "$HOME;*", "[a,b]", "", "--", "--help"}).out,
              "<$HOME;*><[a,b]><><--><--help>");
}

TEST_F(Work, DescribesTheMessageInTheEnvironment) {
    send("job", {"--key", "k 1"});
    const std::string id = messages().at(0).id();
    EXPECT_EQ(tool({"work", "q", "--idle", "0s", "--", "printenv", "MILLRACE_MESSAGE_ID", "MILLRACE_ATTEMPT",
                    "MILLRACE_KEY", "MILLRACE_QUEUE"},
                   {.environment = {{"MILLRACE_KEY", "stale"}}})
                  .out,
              id + "\n1\nk 1\nq\n");
}

TEST_F(Work, ABigBodyDoesNotDeadlock) {
    const std::string body(8 * mebibyte, 'x');
    const std::vector<std::pair<std::string, std::size_t>> printed{
        {"cat", body.size()}, {"true", 0}, {"head -c 1000000 /dev/zero >&2; cat", body.size()}};
    for (const auto& [script, size] : printed) {
        send(body);
        EXPECT_EQ(tool(working(script, {"--idle", "0s"})).out.size(), size) << script;
        EXPECT_EQ(stats().ready + stats().scheduled, 0U) << script;
    }
}

TEST_F(Work, RunsJobsAtOnceAndGivesEachOnlyItsOwnStreams) {
    send("a\nb\nc\n");
    const auto script = "touch $(cat); until [ -e a -a -e b -a -e c ]; do sleep 0.01; done; ls /proc/$$/fd; true";
    const Outcome outcome = tool(working(script, {"--concurrency", "3", "--idle", "0s"}));
    EXPECT_THAT(lines_of(outcome.out), testing::UnorderedElementsAre("0", "0", "0", "1", "1", "1", "2", "2", "2"));
}

TEST_F(Work, TheReasonIsTheEndOfStandardErrorInValidUtf8) {
    std::string euros;
    for (int count = 0; count < 340; ++count) {
        euros += "€";
    }
    EXPECT_EQ(reason_after(R"(yes € | head -5000 | tr -d '\n' >&2; printf '\377!\n' >&2; exit 1)"), euros + "\uFFFD!");
}

TEST_F(Work, ASilentFailuresReasonIsHowItEnded) {
    EXPECT_EQ(reason_after("exit 3"), "exit status 3");
    EXPECT_EQ(reason_after("kill -KILL $$"), "killed by SIGKILL");
    EXPECT_EQ(reason_after("kill -PIPE $$"), "killed by SIGPIPE");
}

TEST_F(Work, ATimeoutEndsEvenAJobThatIgnoresTheRequest) {
    EXPECT_THAT(reason_after("trap '' TERM; sleep 600", "200ms"), HasSubstr("200 ms"));
}

TEST_F(Work, DoesNotWaitForWhatAJobLeftInTheBackground) {
    send("job");
    expect_success(tool(working("(while sleep 0.05; do echo . >&2; done) &", {"--idle", "0s"})));
    EXPECT_THAT(bodies(), IsEmpty());
}

TEST_F(Work, AProgramThatCannotStartSpendsNoAttempt) {
    send("job");
    write_file(folder_ / "script", "#!/no/such/interpreter\n");
    expect_error(tool({"work", "q", "--", "no-such-program"}), 1, "cannot start no-such-program");
    expect_error(tool({"work", "q", "--", "wc -c"}), 1, "sh -c");
    expect_error(tool({"work", "q", "--", "./script"}), 1, "Permission denied");
    permissions(folder_ / "script", std::filesystem::perms::owner_all);
    expect_error(tool({"work", "q", "--", "./script"}), 1, "cannot start ./script");
    expect_unspent();
}

TEST_F(Work, ClosedOutputSpendsNoAttempt) {
    send("job");
    Pipe pipe = Pipe::open();
    pipe.reader.close();
    expect_error(tool({"work", "q", "--", "cat"}, {.out = &pipe.writer}), 1, "standard output is closed");
    expect_unspent();
}

TEST_F(Work, CtrlCLetsTheRunningJobFinish) {
    send("first\njob\n");
    Process worker = start(working("cat; until [ -e go ]; do sleep 0.01; done"));
    ASSERT_TRUE(eventually([&] { return worker.out() == "first"; }));
    worker.signal(SIGINT);
    ASSERT_TRUE(eventually([&] { return worker.error().find("1 running job") != std::string::npos; }));
    write_file(folder_ / "go", "");
    expect_success(worker.wait());
    expect_unspent();
}

TEST_F(Work, AfterTheGraceAJobIsEndedWithNoAttemptSpent) {
    send("job");
    Process worker = start(working(endless_job, {"--grace", "50ms", "--attempts", "1"}));
    ASSERT_TRUE(eventually([&] { return !worker.out().empty(); }));
    worker.signal(SIGINT);
    expect_success(worker.wait());
    EXPECT_TRUE(ends(worker.out()));
    expect_unspent();
}

TEST_F(Work, ASecondCtrlCEndsTheJobWithNoAttemptSpent) {
    send("job");
    Process worker = start(working(endless_job, {"--grace", "1h", "--attempts", "1"}));
    ASSERT_TRUE(eventually([&] { return !worker.out().empty(); }));
    worker.signal(SIGINT);
    std::this_thread::sleep_for(std::chrono::milliseconds{500});  // Two signals close together count as one.
    worker.signal(SIGINT);
    expect_success(worker.wait());
    EXPECT_TRUE(ends(worker.out()));
    expect_unspent();
}

TEST_F(Work, AJobStoppedAlongWithItsWorkerSpendsNoAttempt) {
    send("job");
    expect_success(tool(working("kill -TERM $PPID $$", {"--attempts", "1"})));
    expect_unspent();
}

TEST_F(Work, SaysWhenItLeavesMessagesScheduled) {
    send("job", {"--delay", "1h"});
    const Outcome outcome = tool(working("true", {"--idle", "0s"}));
    expect_success(outcome);
    EXPECT_THAT(outcome.error, HasSubstr("1 message still scheduled"));
}

}  // namespace
}  // namespace millrace::test
