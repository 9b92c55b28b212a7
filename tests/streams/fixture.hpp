#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <millrace/millrace.hpp>
#include <mutex>

#include "streams/shared_memory.hpp"
#include "support/postgres.hpp"
#include "testing/manual_scheduler.hpp"

namespace millrace::test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

using Bodies = std::vector<std::string>;
using TextEvent = Event<std::string>;
using TextStreams = Streams<std::string>;

inline constexpr Duration patience = 20s;

/// The numbers [first, end), as text.
[[nodiscard]] Bodies numbers(int first, int end);

/// Makes a commit, and so a frame, of each.
void publish_each(const Stream<std::string>& stream, const Bodies& bodies);

/// Publishes numbers(first, end) to each of the streams `n/0`, `n/1` and so on.
void publish_to_many(const TextStreams& provider, int streams, int first, int end);

/// Collects what handlers are given.
class Seen {
public:
    void add(std::string_view key, std::string_view body);
    [[nodiscard]] std::function<void(const TextEvent&)> handler();
    [[nodiscard]] Bodies all() const;
    [[nodiscard]] Bodies of(std::string_view key) const;
    [[nodiscard]] std::size_t size() const;

private:
    mutable std::mutex mutex_;
    std::vector<std::pair<std::string, std::string>> seen_;
};

/// Opens buses on one new back end, and collects their notices. A background error fails the test.
class StreamTest : public testing::Test {
protected:
    void TearDown() override;
    void use(const std::string& back_end);

    Bus connect(BusOptions options = {}, std::shared_ptr<Line> line = std::make_shared<Line>());
    [[nodiscard]] std::vector<Notice> notices(Notice::Kind kind) const;

    /// False if patience runs out first. It moves a manual clock.
    [[nodiscard]] bool eventually(const std::function<bool()>& condition) const;
    [[nodiscard]] bool reaches(const Seen& seen, std::size_t count) const;
    [[nodiscard]] bool idles(const Subscription& subscription) const;
    void advance(Duration duration) const { clock_->run_until(clock_->now() + duration); }

    /// All that an ephemeral subscription is given from there on.
    [[nodiscard]] Bodies read(const Stream<std::string>& stream, const Start& from) const;

    /// Leaves the first bus open for the whole test.
    TextStreams open(const StreamOptions& options = {});
    [[nodiscard]] const Bus& bus() const { return bus_.value(); }

    void expect_errors() { errors_expected_ = true; }

private:
    mutable std::mutex mutex_;
    std::vector<Notice> notices_;
    bool errors_expected_ = false;
    TempDir folder_;
    std::optional<PostgresDatabase> postgres_;
    std::shared_ptr<detail::ManualScheduler> clock_;
    std::optional<SharedMemory> memory_;
    std::string url_;
    std::optional<Bus> bus_;
};

class EachBackEndTest : public StreamTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override { use(GetParam()); }
};

/// Its buses share a memory back end, one thread and a manual clock.
class ManualClockTest : public StreamTest {
protected:
    void SetUp() override { use("manual"); }
};

}  // namespace millrace::test

#define MILLRACE_ON_EACH_BACK_END(suite)                                               \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("memory", "sqlite", "postgres"), \
                             [](const auto& back_end) { return back_end.param; })
