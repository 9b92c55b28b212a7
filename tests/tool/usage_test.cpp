#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Usage = ToolTest;

TEST_F(Usage, PrintsItsVersion) {
    const Outcome outcome = tool({"--version"});
    expect_success(outcome);
    EXPECT_THAT(outcome.out, testing::MatchesRegex("millrace [0-9.]+\n"));
}

TEST_F(Usage, HelpCoversEveryCommand) {
    const Outcome overview = tool({"--help"});
    expect_success(overview);
    for (const std::string command : {"send", "receive", "work", "peek", "stats", "schema", "bench", "stream"}) {
        EXPECT_THAT(overview.out, HasSubstr("\n  " + command + " "));
        const Outcome help = tool({command, "--help"});
        expect_success(help);
        EXPECT_THAT(help.out, HasSubstr("millrace " + command));
    }
}

TEST_F(Usage, BadUsageExitsWithTwoAndNamesTheCause) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "name a command"},
        {{"sned", "q"}, "sned"},
        {{"send"}, "QUEUE"},
        {{"send", ""}, "name"},
        {{"send", "q", "--dealy", "2s"}, "--dealy"},
        {{"send", "q", "--delay", "soon"}, "--delay"},
        {{"send", "q", "--timeout", "0s"}, "--timeout"},
        {{"send", "q", "--", "cat"}, "after --"},
        {{"receive", "q", "--count", "0"}, "--count"},
        {{"receive", "q", "--count", "-1"}, "--count"},
        {{"receive", "q", "--count", "1e3"}, "--count"},
        {{"receive", "q", "--lease", "1ms"}, "lease"},
        {{"work", "q"}, "after --"},
        {{"work", "q", "cat"}, "put --"},
        {{"work", "q", "--attempts", "99999999999", "--", "cat"}, "too large"},
        {{"work", "q", "--concurrency", "5000", "--", "cat"}, "concurrency"},
        {{"bench", "--size", "1"}, "--size"},
        {{"send", "q", "--url", "carrier-pigeon:loft"}, "carrier-pigeon"},
    };
    for (const auto& [words, cause] : cases) {
        SCOPED_TRACE(testing::PrintToString(words));
        expect_error(tool(words), 2, cause);
    }
}

TEST_F(Usage, UrlGoesBeforeOrAfterTheCommandAndOverridesTheEnvironment) {
    expect_success(tool({"--url", "sqlite:other.db", "send", "q"}, {.input = "before"}));
    expect_success(tool({"send", "q", "--url=sqlite:other.db"}, {.input = "after"}));
    EXPECT_FALSE(exists(folder_ / "test.db"));
    EXPECT_EQ(tool({"peek", "q"}, {.environment = {{"MILLRACE_URL", "sqlite:other.db"}}}).out, "before\nafter\n");
}

TEST_F(Usage, TheDefaultDatabaseIsInTheCurrentFolder) {
    expect_success(shell("unset MILLRACE_URL; echo one | millrace send q"));
    EXPECT_EQ(tool({"peek", "q", "--url", "sqlite:millrace.db"}).out, "one\n");
}

TEST_F(Usage, AQueueMayHaveTheNameOfACommand) {
    expect_success(tool({"send", "work"}, {.input = "one"}));
    EXPECT_THAT(bodies("work"), ElementsAre("one"));
    EXPECT_THAT(tool({"stats", "work"}).out, HasSubstr("\nwork "));
}

TEST_F(Usage, AnErrorNeverShowsAPassword) {
    // The host is the test's own folder, which holds no server's socket.
    const std::string url = "postgres://me:hunter2@/shop?host=" + folder_.path().string();
    send("one");
    for (const Words& words :
         {Words{"stats", "--url", url}, {"send", "q", url}, {"peek", url}, {url, "stats"}, {"stats", "--ulr=" + url}}) {
        const Outcome outcome = tool(words);
        EXPECT_NE(outcome.status, 0);
        EXPECT_THAT(lines_of(outcome.error), ElementsAre(Not(HasSubstr("hunter2"))));
    }
}

}  // namespace
}  // namespace millrace::test
