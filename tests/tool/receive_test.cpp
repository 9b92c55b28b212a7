#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Receive : public ToolTest {
protected:
    [[nodiscard]] std::string rest_of_queue() const { return tool({"receive", "q", "--idle", "0s"}).out; }

    [[nodiscard]] static bool has_data(const Pipe& pipe) {
        int size = 0;
        return ::ioctl(pipe.reader.descriptor(), FIONREAD, &size) == 0 && size > 0;
    }
};

TEST_P(EachDatabase, ReceivePrintsEachBodyAndEmptiesTheQueue) {
    const std::string input = numbered_lines(5000) + numbered_lines(3, mebibyte);
    send(input);
    const Outcome outcome = tool({"receive", "q", "--idle", "100ms"});
    expect_success(outcome);
    EXPECT_TRUE(outcome.out == input);
    EXPECT_EQ(outcome.error, "");
    EXPECT_THAT(bodies(), IsEmpty());
}

TEST_P(EachDatabase, ReceiveTakesExactlyTheCount) {
    send(numbered_lines(3000));
    EXPECT_EQ(tool({"receive", "q", "--count", "1234"}).out, numbered_lines(1234));
    EXPECT_EQ(stats().ready, 3000U - 1234U);
    EXPECT_EQ(stats().in_flight, 0U);
}

TEST_F(Receive, IdleEndsACountThatIsNotReached) {
    send("one\n");
    const Outcome outcome = tool({"receive", "q", "--count", "5", "--idle", "50ms"});
    expect_success(outcome);
    EXPECT_EQ(outcome.out, "one\n");
}

TEST_F(Receive, SaysWhenItLeavesMessagesLeasedToOthers) {
    send("one\n");
    const Bus bus = connect();
    const auto held = bus.queue("q").pull();
    expect_error(tool({"receive", "q", "--idle", "0s"}), 0, "1 message in q still leased");
}

TEST_F(Receive, RunsUntilASignalAndThenDrains) {
    for (const int signal : {SIGINT, SIGTERM}) {
        Process receiver = start({"receive", "q"});
        send("one\n");
        ASSERT_TRUE(eventually([&] { return receiver.out() == "one\n"; }));
        receiver.signal(signal);
        expect_success(receiver.wait());
        EXPECT_THAT(bodies(), IsEmpty());
    }
}

TEST_F(Receive, OutputThatTakesNothingLeavesTheQueueAsItWas) {
    send("one\ntwo\n");
    expect_error(shell("millrace receive q > /dev/full"), 1, "No space left on device");
    expect_error(shell("millrace receive q >&-"), 1, "cannot write to standard output");
    ASSERT_THAT(bodies(), ElementsAre("one", "two"));
    EXPECT_EQ(messages().front().attempt(), 1);
    EXPECT_EQ(stats().in_flight, 0U);
}

TEST_F(Receive, AFileThatFillsInMidLineNeitherLosesNorRepeatsNorTears) {
    const std::string input = numbered_lines(3000, 100);
    send(input);
    // The limit applies to the database as well, so the output starts just short of a large one.
    const std::size_t start = 256 * mebibyte - 100'000;
    write_file(folder_ / "out", "");
    resize_file(folder_ / "out", start);
    expect_error(shell("ulimit -f 262144; millrace receive q >> out"), 1, "File too large");
    const File out{folder_ / "out", O_RDONLY};
    ::lseek(out.descriptor(), start, SEEK_SET);
    const std::string written = out.read();
    EXPECT_EQ(written.size(), 100'000U / 101 * 101);
    EXPECT_TRUE(written + rest_of_queue() == input);
}

TEST_F(Receive, APipeClosedInMidLineLosesNothingUnwritten) {
    const std::string input = numbered_lines(20, 200'000);
    send(input);
    Pipe pipe = Pipe::open();
    Process receiver = start({"receive", "q"}, {.out = &pipe.writer});
    const std::string taken = pipe.reader.read(std::size_t{5} * 200'001);
    ASSERT_TRUE(eventually([&] { return has_data(pipe); }));
    pipe.reader.close();
    expect_error(receiver.wait(), 1, "Broken pipe");
    EXPECT_TRUE(taken + rest_of_queue() == input);
}

TEST_F(Receive, EndsWithItsReaderEvenOnAnEmptyQueue) {
    send("one\n");
    EXPECT_EQ(shell("millrace receive q | head -1").out, "one\n");
    EXPECT_THAT(bodies(), IsEmpty());
}

TEST_F(Receive, ASignalEndsItBehindAReaderThatHasStalled) {
    const std::string input = numbered_lines(5000, 100);
    send(input);
    Pipe pipe = Pipe::open();
    Process receiver = start({"receive", "q"}, {.out = &pipe.writer});
    pipe.writer.close();
    ASSERT_TRUE(eventually([&] { return has_data(pipe); }));
    receiver.signal(SIGTERM);
    expect_success(receiver.wait());
    EXPECT_TRUE(pipe.reader.read() + rest_of_queue() == input);
}

TEST_F(Receive, ReceiversThatShareAPipeDoNotTearLongLines) {
    const std::string input = numbered_lines(300, 100'000);
    send(input);
    Pipe pipe = Pipe::open();
    std::list<Process> receivers;
    for (int index = 0; index < 3; ++index) {
        receivers.emplace_back(Words{tool_path(), "--url", url_, "receive", "q", "--count", "100"},
                               ProcessOptions{.out = &pipe.writer});
    }
    pipe.writer.close();
    ASSERT_TRUE(eventually([this] { return stats().workers == 3; }));
    Lines lines = lines_of(pipe.reader.read());
    std::ranges::sort(lines);
    EXPECT_TRUE(lines == lines_of(input));
    for (Process& receiver : receivers) {
        expect_success(receiver.wait());
    }
}

}  // namespace
}  // namespace millrace::test
