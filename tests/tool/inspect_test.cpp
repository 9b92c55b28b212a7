#include <csignal>
#include <nlohmann/json.hpp>

#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using namespace std::string_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Inspect = ToolTest;

TEST_P(EachDatabase, PeekShowsTheOldestAndTakesNone) {
    send(numbered_lines(20));
    EXPECT_EQ(tool({"peek", "q"}).out, numbered_lines(10));
    EXPECT_EQ(tool({"peek", "q", "--count", "15"}).out, numbered_lines(15));
    EXPECT_EQ(stats().ready, 20U);
}

TEST_P(EachDatabase, LookingAtAMissingQueueCreatesNothing) {
    send("one");
    expect_error(tool({"peek", "typo"}), 1, "no queue named 'typo'");
    expect_error(tool({"stats", "typo"}), 1, "no queue named 'typo'");
    EXPECT_EQ(connect().stats().size(), 1U);
}

TEST_P(EachDatabase, LookingInstallsNoSchema) {
    write_file(folder_ / "test.db", "");
    expect_error(tool({"stats"}), 1, "schema");
    expect_error(tool({"peek", "q"}), 1, "schema");
}

TEST_F(Inspect, LookingCreatesNoFile) {
    expect_error(tool({"stats"}), 1, "no database at");
    expect_error(tool({"peek", "q"}), 1, "no database at");
    EXPECT_TRUE(is_empty(folder_.path()));
}

TEST_F(Inspect, PeekEscapesControlCharactersOnlyOnATerminal) {
    const std::string body = "é\x1b[2J\n\xC2\x9B\xFF";
    connect().queue("q").publish(body);
    EXPECT_EQ(tool({"peek", "q"}).out, body + "\n");
    const Terminal terminal;
    expect_success(tool({"peek", "q"}, {.out = terminal.device()}));
    EXPECT_EQ(terminal.read_through("\n"), "é\\x1b[2J\\n\\u009b\uFFFD\r\n");
}

TEST_F(Inspect, PeekShowsWhyAMessageWasParked) {
    send("one");
    const Bus bus = connect();
    bus.queue("q").pull().value().settle(Ack::park("two\nlines"));
    EXPECT_EQ(tool({"peek", "q.parked"}).out, "one\tsource=q attempts=1 reason=two\\nlines\n");
}

TEST_F(Inspect, PeekJsonHasTheEnvelopeAndKeepsBinaryBodies) {
    const Headers headers{{"count", std::int64_t{3}}, {"raw", std::vector{std::byte{1}}}, {"at", Timestamp{}}};
    connect().queue("q").publish("é\n", {.key = "k", .id = "id-1", .type = "greeting", .headers = headers});
    connect().queue("q").publish("\0\xFF"s);

    const Lines lines = lines_of(tool({"peek", "q", "--json"}).out);
    ASSERT_EQ(lines.size(), 2U);
    const json text = json::parse(lines[0]);
    EXPECT_EQ(text.at("body"), "é\n");
    EXPECT_EQ(text.at("id"), "id-1");
    EXPECT_EQ(text.at("key"), "k");
    EXPECT_EQ(text.at("type"), "greeting");
    EXPECT_EQ(text.at("attempt"), 1);
    EXPECT_EQ(text.at("headers"), R"({"count":3,"raw":{"hex":"01"},"at":{"time":"1970-01-01T00:00:00.000Z"}})"_json);
    EXPECT_EQ(json::parse(lines[1]).at("body_hex"), "00ff");
    EXPECT_FALSE(json::parse(lines[1]).contains("body"));
}

TEST_F(Inspect, StatsAlignsItsTable) {
    send(numbered_lines(123));
    expect_success(tool({"send", "größere-queue"}));
    EXPECT_THAT(lines_of(tool({"stats"}).out), ElementsAre(StartsWith("QUEUE          READY  IN FLIGHT"),
                                                           StartsWith("größere-queue      0          0"),
                                                           StartsWith("q                123          0")));
    EXPECT_EQ(lines_of(tool({"stats", "q"}).out).size(), 2U);
}

TEST_P(EachDatabase, StatsJsonCountsEachState) {
    send("one\ntwo\nthree\n");
    send("later", {"--delay", "1h"});
    const Bus bus = connect();
    const auto held = bus.queue("q").pull();
    const json queue = json::parse(tool({"stats", "--json"}).out).at("queues").at(0);
    EXPECT_EQ(queue.at("name"), "q");
    EXPECT_EQ(queue.at("ready"), 2);
    EXPECT_EQ(queue.at("in_flight"), 1);
    EXPECT_EQ(queue.at("scheduled"), 1);
}

TEST_F(Inspect, ReportsOutputThatCannotBeWritten) {
    send("one");
    expect_error(shell("millrace stats > /dev/full"), 1, "No space left on device");
}

TEST_F(Inspect, SchemaPrintsTheSqlWithoutConnecting) {
    EXPECT_EQ(tool({"schema"}).out, Bus::schema(url_));
    EXPECT_TRUE(is_empty(folder_.path()));
}

TEST_P(EachDatabase, BenchReportsAndLeavesNoQueue) {
    const Outcome outcome = tool({"bench", "--messages", "100", "--size", "1000"});
    expect_success(outcome);
    EXPECT_THAT(lines_of(outcome.out), ElementsAre(HasSubstr("100 messages of 1000 B"), HasSubstr("p99")));
    EXPECT_THAT(connect().stats(), testing::IsEmpty());
}

TEST_F(Inspect, AnInterruptedBenchLeavesNoQueue) {
    Process bench = start({"bench", "--messages", "1000000000"});
    ASSERT_TRUE(eventually([this] { return !connect().stats().empty(); }));
    bench.signal(SIGINT);
    expect_error(bench.wait(), 1, "interrupted");
    EXPECT_THAT(connect().stats(), testing::IsEmpty());
}

}  // namespace
}  // namespace millrace::test
