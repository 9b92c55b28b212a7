#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// Adds the stream commands, on the provider `p`, to ToolTest or EachDatabase.
template <class Base>
class WithStreams : public Base {
protected:
    void publish(const std::string& stream, const std::string& input, const Words& options = {}) const {
        expect_success(this->tool(joined({"stream", "send", "p", stream}, options), {.input = input}));
    }

    /// Reads until there is nothing more.
    [[nodiscard]] Outcome try_read(const std::string& streams, const Words& options = {}) const {
        return this->tool(joined({"stream", "read", "p", streams, "--idle", "0s"}, options));
    }

    /// As try_read(), and expects success with nothing on standard error.
    [[nodiscard]] std::string read(const std::string& streams, const Words& options = {}) const {
        const Outcome outcome = try_read(streams, options);
        expect_success(outcome);
        EXPECT_EQ(outcome.error, "");
        return outcome.out;
    }

    [[nodiscard]] nlohmann::json json_of(const Words& words) const {
        return nlohmann::json::parse(this->tool(joined(words, {"--json"})).out);
    }

private:
    static Words joined(Words words, const Words& more) {
        words.insert(words.end(), more.begin(), more.end());
        return words;
    }
};

using StreamTool = WithStreams<ToolTest>;
using StreamsOnEachDatabase = WithStreams<EachDatabase>;

INSTANTIATE_TEST_SUITE_P(Tool, StreamsOnEachDatabase, testing::ValuesIn(databases()),
                         [](const auto& each) { return each.param; });

Timestamp now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

/// Halts the key `bad` of the subscription that `subscribe` makes, and leaves it unattended.
template <class Subscribe>
void halt_bad(Subscribe subscribe) {
    Subscription subscription =
        subscribe([](const auto& message) { return message.key() == "bad" ? Ack::retry("no\ngood") : Ack::accept(); },
                  SubscribeOptions{.retry = Retry::none()});
    ASSERT_TRUE(eventually([&] { return subscription.stats().idle > 0ms && !subscription.stats().halted.empty(); }));
    ASSERT_TRUE(subscription.drain());
}

TEST_P(StreamsOnEachDatabase, ReadingTakesNothingAndSelectsAStreamOrANamespace) {
    const std::string input = numbered_lines(5000) + numbered_lines(2, mebibyte);
    publish("big/a", input);
    publish("small/a", "\xEF\xBB\xBFone\r\n\r\n");
    publish("small/b/c", "two");
    EXPECT_TRUE(read("big/a") == input);
    EXPECT_EQ(read("big/a", {"--count", "1234"}), numbered_lines(1234));
    EXPECT_EQ(read("small/b/c"), "two\n");
    EXPECT_THAT(lines_of(read("small")), UnorderedElementsAre("one", "two"));
    EXPECT_THAT(connect().streams("p").subscriptions(), IsEmpty());
}

TEST_P(StreamsOnEachDatabase, ADurableReaderGoesOnAndCanBeMovedAndRemoved) {
    publish("n/a", numbered_lines(3000));
    const std::string first = read("n", {"--as", "me", "--count", "1234"});
    EXPECT_EQ(first, numbered_lines(1234));
    EXPECT_EQ(first + read("n", {"--as", "me"}), numbered_lines(3000));

    const Outcome again = try_read("n", {"--as", "me", "--from", "first"});
    expect_error(again, 0, "millrace stream seek p me");
    EXPECT_EQ(again.out, "");

    expect_success(tool({"stream", "seek", "p", "me", "1h"}));
    EXPECT_EQ(read("n", {"--as", "me", "--count", "10"}), numbered_lines(10));
    expect_success(tool({"stream", "seek", "p", "me", "next"}));
    EXPECT_EQ(read("n", {"--as", "me"}), "");

    expect_error(try_read("other", {"--as", "me"}), 2, "exists for namespace n");
    expect_success(tool({"stream", "unsubscribe", "p", "me"}));
    EXPECT_EQ(json_of({"stream", "subscriptions", "p"}).at("subscriptions"), json::array());
}

TEST_P(StreamsOnEachDatabase, AReaderFollowsLiveUntilItsStreamEnds) {
    publish("n/a", "old\n");
    Process reader = start({"stream", "read", "p", "n/a", "--from", "next", "--as", "me"});
    ASSERT_TRUE(eventually([this] { return !connect().streams("p").subscriptions().empty(); }));
    publish("n/a", "new\n", {"--end"});
    const Outcome outcome = reader.wait();
    expect_success(outcome);
    EXPECT_EQ(outcome.out, "new\n");
}

TEST_F(StreamTool, AFailedStreamFailsItsReaderButNotItsNamespaces) {
    publish("n/a", "one\n", {"--fail", "the pump broke"});
    const Outcome outcome = tool({"stream", "read", "p", "n/a"});
    expect_error(outcome, 1, "the stream n/a failed: the pump broke");
    EXPECT_EQ(outcome.out, "one\n");
    expect_error(try_read("n"), 0, "the stream n/a failed");
}

TEST_F(StreamTool, AStreamIsNotEndedAfterAFailedSend) {
    expect_error(tool({"stream", "send", "p", "n/a", "--end"}, {.input = "one\n" + std::string(17 * mebibyte, 'x')}), 1,
                 "line 2");
    publish("n/a", "two\n");
    EXPECT_EQ(read("n/a"), "one\ntwo\n");
}

TEST_F(StreamTool, JsonGivesPositionsToStartFrom) {
    write_file(folder_ / "body", "\0\xFF\n"s);
    publish("n/a", "one\n");
    publish("n/a", "", {"--file", "body"});
    publish("n/a", "three\n");
    const json event = json::parse(lines_of(read("n/a", {"--json"})).at(1));
    EXPECT_EQ(event.at("stream"), "n/a");
    EXPECT_EQ(event.at("body_hex"), "00ff0a");
    EXPECT_EQ(event.at("content_type"), "application/octet-stream");
    const std::string position = event.at("position");
    EXPECT_EQ(read("n/a", {"--from", position}), "\0\xFF\n\nthree\n"s);
    EXPECT_EQ(read("n/a", {"--from", "after:" + position}), "three\n");
    expect_error(tool({"stream", "read", "other", "n/a", "--from", position}), 2, "another provider");
}

TEST_F(StreamTool, TimesAreReadAsPeopleWriteThem) {
    publish("n/a", "early\n");
    const Timestamp middle = now() + 1ms;
    ASSERT_TRUE(eventually([&] { return now() > middle; }));
    publish("n/a", "late\n");
    const auto written = [](Timestamp time, const std::string& format) {
        const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
        return fmt::format(fmt::runtime(format), fmt::gmtime(seconds.time_since_epoch().count()),
                           (time - seconds).count());
    };
    const std::vector<std::pair<std::string, std::string>> cases{
        {to_string(middle), "late\n"},
        {written(middle, "{:%Ft%T},{:03}z"), "late\n"},
        {written(middle, "{:%Y%m%dT%H%M%S}.{:03}Z"), "late\n"},
        {written(middle, "{:%F %T}.{:03} UTC"), "late\n"},
        {written(middle + 330min, "{:%FT%T}.{:03}+05:30"), "late\n"},
        {written(middle - 8h, "{:%F %T}.{:03}000-08"), "late\n"},
        {written(middle + 3h, "{:%F %T}.{:03}"), "late\n"},
        {written(middle + 150min, "{:%F %R}"), "early\nlate\n"},
        {written(middle + 1h, "{:%FT%R}Z"), ""},
        {"2020-02-29", "early\nlate\n"},
        {"1 day", "early\nlate\n"},
        {"NEXT", ""},
    };
    for (const auto& [from, expected] : cases) {
        const Outcome outcome =
            tool({"stream", "read", "p", "n/a", "--idle", "0s", "--from", from}, {.environment = {{"TZ", "EAST-3"}}});
        expect_success(outcome);
        EXPECT_EQ(outcome.out, expected) << from;
    }
}

TEST_F(StreamTool, BadUsageExitsWithTwoAndCreatesNothing) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{"stream"}, "name a command"},
        {{"stream", "send", "p", "no-key"}, "NAMESPACE/KEY"},
        {{"stream", "send", "p", "n/a", "--end", "--fail", "why"}, "not both"},
        {{"stream", "read", "p", "n", "--as", ""}, "--as"},
        {{"stream", "read", "p", "n", "--from", "v1:nonsense"}, "position"},
        {{"stream", "read", "p", "n", "--from", "2026-02-30"}, "cannot start from"},
        {{"stream", "read", "p", "n", "--from", "2026-03-01T25:00"}, "cannot start from"},
        {{"stream", "read", "p", "n", "--from", "01/02/2026"}, "cannot start from"},
        {{"stream", "read", "p", "n", "--from", "26-01-02"}, "cannot start from"},
        {{"stream", "seek", "p", "me", "1500"}, "cannot start from"},
    };
    for (const auto& [words, cause] : cases) {
        SCOPED_TRACE(testing::PrintToString(words));
        expect_error(tool(words), 2, cause);
    }
    EXPECT_TRUE(is_empty(folder_.path()));
}

TEST_F(StreamTool, AdministeringCreatesNothing) {
    expect_error(tool({"stream", "subscriptions", "p"}), 1, "no database at");
    publish("n/a", "one\n");
    expect_error(tool({"stream", "subscriptions", "typo"}), 1, "no provider named 'typo'");
    for (Words words : {Words{"stream", "seek", "p", "me", "first"},
                        {"stream", "resume", "p", "me"},
                        {"stream", "unsubscribe", "p", "me"}}) {
        expect_error(tool(words), 1, "no subscription named 'me'");
        words[2] = "typo";
        expect_error(tool(words), 1, "no provider named 'typo'");
    }
    EXPECT_EQ(connect().provider_stats().size(), 1U);
}

TEST_F(StreamTool, OnlyWhatWasWrittenIsCheckpointed) {
    const std::string input = numbered_lines(3000, 100);
    publish("n/a", input);
    expect_error(shell("millrace stream read p n --as me > /dev/full"), 1, "No space left on device");

    // The limit applies to the database as well, so the output starts just short of a large one.
    const std::size_t start = 256 * mebibyte - 100'000;
    write_file(folder_ / "out", "");
    resize_file(folder_ / "out", start);
    expect_error(shell("ulimit -f 262144; millrace stream read p n --as me >> out"), 1, "File too large");
    const File out{folder_ / "out", O_RDONLY};
    ::lseek(out.descriptor(), start, SEEK_SET);
    const std::string written = out.read();
    EXPECT_EQ(written.size(), 100'000U / 101 * 101);
    EXPECT_TRUE(written + read("n", {"--as", "me"}) == input);
}

TEST_F(StreamTool, ASignalBehindAStalledReaderNeitherLosesNorRepeats) {
    const Bus bus = connect();
    const auto provider = bus.streams("p");
    const Lines input = lines_of(numbered_lines(20'000, 100));
    for (std::size_t index = 0; index < input.size(); ++index) {
        provider.stream("n", std::to_string(index % 500)).publish_async(input[index]).detach();
    }
    bus.flush();
    Pipe pipe = Pipe::open();
    Process reader = start({"stream", "read", "p", "n", "--as", "me"}, {.out = &pipe.writer});
    pipe.writer.close();
    std::string out = pipe.reader.read(20'000);
    reader.signal(SIGTERM);
    expect_success(reader.wait());
    out += pipe.reader.read();
    Lines lines = lines_of(out + read("n", {"--as", "me"}));
    std::ranges::sort(lines);
    EXPECT_TRUE(lines == input) << lines.size();
}

TEST_F(StreamTool, IdleWaitsOutTheLeaseOfAKilledReader) {
    publish("n/a", "one\n");
    Process killed = start({"stream", "read", "p", "n/a", "--as", "me", "--lease", "1s"});
    ASSERT_TRUE(eventually([&] { return killed.out() == "one\n"; }));
    killed.signal(SIGKILL);
    EXPECT_EQ(killed.wait().status, 128 + SIGKILL);
    publish("n/a", "two\n");
    const Outcome outcome = try_read("n/a", {"--as", "me"});
    expect_success(outcome);
    EXPECT_THAT(outcome.out, testing::EndsWith("two\n"));
}

TEST_F(StreamTool, AReaderFailsWhenItsSubscriptionIsRemoved) {
    publish("n/a", "one\n");
    Process reader = start({"stream", "read", "p", "n", "--as", "me", "--lease", "1s"});
    ASSERT_TRUE(eventually([&] { return reader.out() == "one\n"; }));
    expect_success(tool({"stream", "unsubscribe", "p", "me"}));
    expect_error(reader.wait(), 1, "the subscription was removed");
}

TEST_F(StreamTool, EventsThatRetentionTookFailTheRead) {
    publish("n/a", "one\n");
    const std::string position = json::parse(read("n/a", {"--json"})).at("position");
    const Bus bus = connect();
    const auto provider = bus.streams("p", {.retention = 0s});
    const std::uint32_t partition = provider.partition_of({"n", "a"});
    ASSERT_TRUE(eventually([&] { return provider.stats().partitions.at(partition).events == 0; }));
    const Outcome outcome = try_read("n/a", {"--from", position});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.error, HasSubstr("1 event could not be read"));
}

TEST_P(StreamsOnEachDatabase, StatsShowsLagAgeAndOwnerByPartition) {
    publish("n/a", "one\ntwo\nthree\n");
    EXPECT_EQ(read("n/a", {"--as", "behind", "--count", "1"}), "one\n");
    Process reader = start({"stream", "read", "p", "n/a", "--as", "live"});
    ASSERT_TRUE(eventually([&] { return !reader.out().empty(); }));

    const json stats = json_of({"stats"});
    EXPECT_EQ(stats.at("queues"), json::array());
    EXPECT_EQ(stats.at("problems"), json::array());
    const json& provider = stats.at("providers").at(0);
    const json& behind = provider.at("subscriptions").at(0).at("partitions").at(0);
    EXPECT_EQ(behind.at("lag"), 2);
    EXPECT_TRUE(behind.at("oldest_age_ms").is_number() && behind.at("owner").is_null()) << behind;
    EXPECT_EQ(provider.at("partitions").at(behind.at("partition").get<std::size_t>()).at("events"), 3);

    using testing::MatchesRegex;
    EXPECT_THAT(lines_of(tool({"stats", "p"}).out),
                ElementsAre(HasSubstr("RETENTION"), MatchesRegex("p +streams +8 +3 .* 7d"), "", HasSubstr("OWNER"),
                            MatchesRegex("p +behind +[0-7] +2 +[0-9.]+m?s +-"),
                            MatchesRegex("p +live .* millrace@.*#[0-9a-f]+")));
    EXPECT_THAT(
        lines_of(tool({"stream", "subscriptions", "p"}).out),
        ElementsAre(HasSubstr("MEMBERS"), MatchesRegex("behind +n/a +0 +2 .*"), MatchesRegex("live +n/a +1 .*")));
}

TEST_F(StreamTool, AHaltedStreamIsShownAndResumed) {
    publish("n/bad", "held\n");
    const Bus bus = Bus::connect(url_, {.on_notice = [](const Notice&) {}});
    halt_bad([&](auto handler, const SubscribeOptions& options) {
        return bus.streams("p").subscribe_namespace("n", "me", handler, options);
    });
    EXPECT_THAT(tool({"stats"}).out, HasSubstr("\n[halted] p me: \"n/bad\" is halted: no\\ngood\n"));
    EXPECT_EQ(json_of({"stats"}).at("problems").at(0).at("kind"), "halted");
    EXPECT_THAT(tool({"stream", "subscriptions", "p"}).out, HasSubstr("me: n/bad is halted at v1:"));
    expect_error(try_read("n", {"--as", "me"}), 0, "leaving out 1 stream");

    expect_error(tool({"stream", "resume", "p", "me", "bad"}), 1, "'bad' is not halted");
    expect_success(tool({"stream", "resume", "p", "me", "n/bad"}));
    EXPECT_EQ(tool({"stream", "read", "p", "n", "--as", "me", "--count", "1"}).out, "held\n");
}

TEST_P(StreamsOnEachDatabase, AnOrderedQueueIsSentToByKeyAndResumed) {
    const Bus bus = Bus::connect(url_, {.on_notice = [](const Notice&) {}});
    const auto queue = bus.ordered_queue("q");
    expect_error(tool({"send", "q"}, {.input = "one\n"}), 2, "needs --key");
    send("one\ntwo\n", {"--key", "bad"});
    halt_bad([&](auto handler, const SubscribeOptions& options) { return queue.consume(handler, options); });
    EXPECT_EQ(json_of({"stats", "q"}).at("providers").at(0).at("ordered_queue"), true);
    expect_error(tool({"stream", "unsubscribe", "q", "workers"}), 2, "ordered queue");
    expect_success(tool({"stream", "resume", "q", "workers", "bad"}));

    Lines taken;
    Subscription worker = queue.consume([&](const auto& message) { taken.push_back(message.payload()); }, {.limit = 2});
    ASSERT_TRUE(worker.wait_for(60s));
    EXPECT_THAT(taken, ElementsAre("one", "two"));
}

}  // namespace
}  // namespace millrace::test
