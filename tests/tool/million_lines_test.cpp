#include <fcntl.h>

#include <array>
#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "tool/tally.hpp"
#include "tool/tool_fixture.hpp"

namespace millrace::test {
namespace {

constexpr std::size_t line_count = 1'000'000;
constexpr std::size_t line_size = 60;

/// Competing `receive` processes, each with an output file of its own.
class Receivers {
public:
    Receivers(const TempDir& folder, std::string url) : folder_{&folder}, url_{std::move(url)} {}

    static constexpr std::size_t size = 3;

    /// Kills the one in this place, if any, and starts another.
    void restart(std::size_t place) {
        processes_.at(place).reset();
        const File output{outputs_.emplace_back(*folder_ / ("out" + std::to_string(outputs_.size()))),
                          O_WRONLY | O_CREAT};
        processes_.at(place).emplace(Words{tool_path(), "--url", url_, "receive", "q", "--lease", "1s"},
                                     ProcessOptions{.out = &output});
    }

    /// Starts one in each place that has none. One that starts while the server is down exits.
    void replenish() {
        for (std::size_t place = 0; place < size; ++place) {
            if (!processes_.at(place) || !processes_.at(place)->running()) {
                restart(place);
            }
        }
    }

    /// Waits for the queue to empty, and checks off all that any of them wrote.
    void finish(Tally& tally) {
        const Bus bus = Bus::connect(url_);
        EXPECT_TRUE(eventually([&] {
            replenish();
            const QueueStats queue = bus.stats("q").value();
            return queue.ready + queue.in_flight + queue.scheduled == 0;
        }));
        for (auto& process : processes_) {
            process.reset();
        }
        for (const auto& output : outputs_) {
            tally.add(read_file(output));
        }
    }

private:
    const TempDir* folder_;
    std::string url_;
    std::array<std::optional<Process>, size> processes_;
    std::vector<std::filesystem::path> outputs_;
};

/// Sends the input in slices. With each in flight, it kills a receiver and calls `also`, at random moments.
/// GoogleTest's --gtest_random_seed, with --gtest_shuffle, chooses other moments.
void expect_nothing_lost(const TempDir& folder, const std::string& url, const std::function<void(std::size_t)>& also) {
    const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random{static_cast<unsigned>(seed)};
    const auto pause = [&random] { std::this_thread::sleep_for(std::chrono::microseconds{random() % 30'000}); };

    constexpr std::size_t slices = 20;
    const std::string input = numbered_lines(line_count, line_size);
    const std::size_t slice_size = input.size() / slices;
    Receivers receivers{folder, url};
    Pipe pipe = Pipe::open();
    Process sender{{tool_path(), "--url", url, "send", "q", "--timeout", "90s"}, {.in = &pipe.reader}};
    pipe.reader.close();
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // A sender that fails is reported below, by its outcome.
    for (std::size_t slice = 0; slice < slices; ++slice) {
        receivers.replenish();
        [[maybe_unused]] const auto feeding = std::async(std::launch::async, [&] {
            pipe.writer.write(std::string_view{input}.substr(slice * slice_size, slice_size));
        });
        pause();
        also(slice);
        pause();
        receivers.restart(random() % Receivers::size);
    }
    pipe.writer.close();
    expect_success(sender.wait());

    Tally tally{input};
    receivers.finish(tally);
    EXPECT_EQ(tally.missing(), 0U);
    EXPECT_EQ(tally.foreign(), 0U);
    testing::Test::RecordProperty("repeated", std::to_string(tally.repeated()));
}

TEST_P(EachDatabase, AMillionLinesReachThreeReceiversExactlyOnce) {
    const std::string input = numbered_lines(line_count, line_size);
    write_file(folder_ / "in", input);
    const File in{folder_ / "in", O_RDONLY};
    const File out{folder_ / "out", O_WRONLY | O_CREAT | O_APPEND};
    const auto receiver = [&] { return start({"receive", "q"}, {.out = &out}); };
    std::array receivers{receiver(), receiver(), receiver()};

    expect_success(tool({"send", "q"}, {.in = &in}));
    ASSERT_TRUE(eventually([&] { return file_size(folder_ / "out") >= input.size(); }));
    for (Process& process : receivers) {
        process.signal(SIGTERM);
        expect_success(process.wait());
    }

    Tally tally{input};
    tally.add(read_file(folder_ / "out"));
    EXPECT_EQ(tally.missing(), 0U);
    EXPECT_EQ(file_size(folder_ / "out"), input.size());
    EXPECT_THAT(bodies(), testing::IsEmpty());
}

TEST_P(EachDatabase, AMillionLinesSurviveKilledReceivers) {
    expect_nothing_lost(folder_, url_, [](std::size_t) {});
}

#ifdef MILLRACE_WITH_POSTGRES

TEST(KilledServer, AMillionLinesSurviveKilledReceiversAndServer) {
    MILLRACE_REQUIRE_POSTGRES();
    const TempDir folder;
    const PostgresServer server;
    expect_nothing_lost(folder, server.url(), [&server](std::size_t slice) {
        if (slice % 8 == 5) {
            server.kill();
            server.start();
        }
    });
}

#endif

}  // namespace
}  // namespace millrace::test
