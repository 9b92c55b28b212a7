#include <csignal>

#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Send = ToolTest;

TEST_P(EachDatabase, SendPublishesEachLineInOrderAndInSilence) {
    const std::string input = numbered_lines(50'000, 30);
    const Outcome outcome = tool({"send", "q"}, {.input = input});
    expect_success(outcome);
    EXPECT_EQ(outcome.out + outcome.error, "");
    EXPECT_TRUE(bodies() == lines_of(input));
}

TEST_F(Send, DropsLineEndsBlankLinesAndALeadingByteOrderMark) {
    send("\xEF\xBB\xBFone\r\n\r\n \t\n  two \n\n\xEF\xBB\xBFthree\na\rb\0\xFF\nlast"s);
    EXPECT_THAT(bodies(), ElementsAre("one", "  two ", "\xEF\xBB\xBFthree", "a\rb\0\xFF"s, "last"));
}

TEST_F(Send, EmptyInputCreatesTheQueue) {
    send("");
    EXPECT_EQ(stats().name, "q");
    EXPECT_THAT(bodies(), IsEmpty());
}

TEST_F(Send, SetsTheKeyAndTheDelay) {
    send("now", {"--key", "customer-7"});
    send("later", {"--delay", "1h"});
    ASSERT_THAT(bodies(), ElementsAre("now"));
    EXPECT_EQ(messages().front().key(), "customer-7");
    EXPECT_EQ(stats().scheduled, 1U);
}

TEST_F(Send, RefusesUtf16AndSaysHowToConvertIt) {
    expect_error(tool({"send", "q"}, {.input = "\xFF\xFEo\0k\0\n\0"s}), 1, "iconv -f UTF-16");
    expect_error(tool({"send", "q"}, {.input = "\xFE\xFF\0o\0k\0\n"s}), 1, "iconv -f UTF-16");
    EXPECT_THAT(bodies(), IsEmpty());
}

TEST_F(Send, TakesALineAtTheLimitAndStopsAtOneBeyondIt) {
    const std::string longest(16 * mebibyte, 'x');
    expect_error(tool({"send", "q"}, {.input = longest + "\r\n\nshort\n" + longest + "x\nnever\n"}), 1,
                 "line 4 is longer than the limit of 16 MiB; 2 lines confirmed, resume from line 4");
    EXPECT_TRUE(bodies() == (Lines{longest, "short"}));
}

TEST_F(Send, RefusesAnEndlessLine) { expect_error(shell("millrace send q < /dev/zero"), 1, "line 1 is longer"); }

TEST_F(Send, ReportsInputThatCannotBeRead) {
    expect_error(shell("millrace send q < ."), 1, "cannot read standard input");
    expect_error(shell("millrace send q <&-"), 1, "cannot read standard input");
}

TEST_F(Send, SendsAFileByteForByte) {
    const std::string content = "\xEF\xBB\xBFone\r\n\n\0\xFF\n"s;
    write_file(folder_ / "body", content);
    write_file(folder_ / "empty", "");
    send("ignored", {"--file", "body"});
    send("ignored", {"--file", "empty"});
    EXPECT_THAT(bodies(), ElementsAre(content, ""));
}

TEST_F(Send, RefusesABadFileBeforeConnecting) {
    write_file(folder_ / "huge", "");
    resize_file(folder_ / "huge", 4096 * mebibyte);
    expect_error(tool({"send", "q", "--file", "huge"}), 1, "huge is larger than the limit of 16 MiB");
    expect_error(tool({"send", "q", "--file", "/dev/zero"}), 1, "larger than the limit");
    expect_error(tool({"send", "q", "--file", "missing"}), 1, "cannot read missing: No such file");
    expect_error(tool({"send", "q", "--file", "."}), 1, "Is a directory");
    EXPECT_FALSE(exists(folder_ / "test.db"));
}

TEST_F(Send, PublishesASlowPipesLinesAsTheyComeAndReportsAnInterruption) {
    const Pipe pipe = Pipe::open();
    Process sender = start({"send", "q"}, {.in = &pipe.reader});
    pipe.writer.write("one\n\ntwo\nunfini");
    ASSERT_TRUE(eventually([this] { return stats().ready == 2; }));
    sender.signal(SIGINT);
    expect_error(sender.wait(), 1, "interrupted; 2 lines confirmed, resume from line 4");
    EXPECT_THAT(bodies(), ElementsAre("one", "two"));
}

TEST_F(Send, SaysExactlyWhereAFullQueueStoppedIt) {
    static_cast<void>(connect().queue("q", {.max_bytes = mebibyte, .when_full = WhenFull::reject}));
    Pipe pipe = Pipe::open();
    Process sender = start({"send", "q"}, {.in = &pipe.reader});
    pipe.writer.write("\n" + numbered_lines(3));
    ASSERT_TRUE(eventually([this] { return stats().ready == 3; }));
    pipe.writer.write(numbered_lines(1, 2 * mebibyte));
    // The pipe stays open: a failure ends the command without more input.
    expect_error(sender.wait(), 1, "3 lines confirmed, resume from line 5");
    EXPECT_EQ(stats().ready, 3U);
}

TEST_F(Send, ShowsProgressOnATerminal) {
    const Terminal terminal;
    expect_success(tool({"send", "q"}, {.input = "one\ntwo\n", .error = terminal.device()}));
    EXPECT_THAT(terminal.read_through("\n"), HasSubstr(" confirmed\r\x1b[Kmillrace: 2 lines confirmed"));
}

}  // namespace
}  // namespace millrace::test
