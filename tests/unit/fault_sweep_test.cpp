// Runs one workload again and again, failing the first call to the database, then the second, and so on.

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "unit/faulty_back_end.hpp"

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using Text = Message<std::string>;
using Counts = std::map<std::string, int>;

constexpr Duration confirm_timeout = 10s;
constexpr Duration lease = 20s;

/// Publishes of every kind into "jobs", whose handlers give every verdict and forward to "done".
class Workload {
public:
    explicit Workload(const Faults& faults) : faults_{faults} {}

    /// Returns whether the fault was reached.
    bool run() {
        const Faults planned = std::exchange(faults_, {});
        const auto jobs = bus_.queue("jobs", {.max_bytes = 2000});
        const auto done = bus_.queue("done");
        const auto exchange = bus_.exchange("events", ExchangeKind::fanout);
        exchange.bind("jobs");
        exchange.bind("audit");
        faults_ = planned;

        const auto handler = [&](const Text& message) { return handle(message, done); };
        const ConsumeOptions options{.retry = Retry::fixed(100, 1s), .lease = lease};
        Consumer first = jobs.consume(handler, options);
        Consumer second = jobs.consume(handler, options);
        publish(jobs, "plain");
        publish(exchange, "fanned");
        publish(jobs, "retried");
        publish(jobs, "delayed", 2s);
        advance(50ms);
        publish(jobs, "dead");
        publish(jobs, "released");
        for (const char letter : {'x', 'y', 'z'}) {
            publish(jobs, std::string(1200, letter));
        }
        advance(5min);

        const bool reached = faults_.calls >= planned.first_call;
        faults_ = {};
        advance(5min);
        EXPECT_TRUE(first.drain() && second.drain());
        EXPECT_NO_THROW(bus_.flush());
        check(planned.outage < confirm_timeout / 2);
        return reached;
    }

private:
    enum class Outcome : std::uint8_t { pending, confirmed, refused, unknown };

    void advance(Duration duration) { scheduler_->run_until(scheduler_->now() + duration); }

    void publish(const Publisher<std::string>& to, const std::string& body, Duration delay = {}) {
        Outcome& outcome = outcomes_[body];
        to.publish_async(body, {.delay = delay}).then([&outcome](const std::exception_ptr& failure) {
            try {
                if (failure) {
                    std::rethrow_exception(failure);
                }
                outcome = Outcome::confirmed;
            } catch (const Refused&) {
                outcome = Outcome::refused;
            } catch (const OutcomeUnknown&) {
                outcome = Outcome::unknown;
            }
        });
    }

    Ack handle(const Text& message, const Queue<std::string>& done) {
        const std::string& body = message.payload();
        if (body == "dead") {
            return Ack::dead_letter("as asked");
        }
        if (body == "retried" && message.attempt() == 1) {
            return Ack::retry();
        }
        if (body == "released" && !std::exchange(released_, true)) {
            return Ack::release();
        }
        done.publish_async(body).detach();
        return Ack::accept();
    }

    Counts contents(std::string_view queue) {
        Counts counts;
        for (const RawMessage& message : bus_.queue(queue).peek(1000)) {
            ++counts[std::string{message.body()}];
        }
        return counts;
    }

    /// An outage that is shorter than every timeout must not show at all.
    void check(bool brief) {
        Counts arrived = contents("done");
        arrived.merge(contents("jobs.dlq"));
        for (const auto& [body, outcome] : outcomes_) {
            SCOPED_TRACE(body.substr(0, 10));
            EXPECT_NE(outcome, Outcome::pending);
            EXPECT_TRUE(outcome != Outcome::confirmed || arrived[body] > 0) << "confirmed, but lost";
            EXPECT_TRUE(outcome != Outcome::refused || arrived[body] == 0) << "refused, but stored";
            if (brief) {
                EXPECT_EQ(outcome, Outcome::confirmed);
                EXPECT_EQ(arrived[body], 1);
            }
        }
        EXPECT_EQ(contents("audit")["fanned"], std::min(arrived["fanned"], 1)) << "a fan-out is all or nothing";
        EXPECT_THAT(contents("jobs.parked"), testing::IsEmpty());
        const QueueStats left = bus_.stats("jobs").value();
        EXPECT_EQ(left.ready + left.in_flight + left.scheduled, 0);
        EXPECT_FALSE(noticed_.contains(Notice::Kind::gap));
    }

    Faults faults_;
    std::map<std::string, Outcome> outcomes_;
    std::set<Notice::Kind> noticed_;
    bool released_ = false;
    std::shared_ptr<detail::ManualScheduler> scheduler_ = std::make_shared<detail::ManualScheduler>();
    FaultyBus bus_{faults_,
                   scheduler_,
                   {.publishing = {.confirm_timeout = confirm_timeout},
                    .on_notice = [this](const Notice& notice) { noticed_.insert(notice.kind); }}};
};

void sweep(Faults::Kind kind, Duration outage) {
    int call = 1;
    for (bool reached = true; reached; ++call) {
        reached = Workload{{.kind = kind, .first_call = call, .outage = outage}}.run();
        ASSERT_FALSE(testing::Test::HasFailure()) << "when failing call " << call;
    }
    EXPECT_GT(call, 20) << "the workload should make many calls";
}

TEST(FaultSweep, OneLostRequest) { sweep(Faults::Kind::request_lost, 0s); }
TEST(FaultSweep, OneLostReply) { sweep(Faults::Kind::reply_lost, 0s); }
TEST(FaultSweep, RequestsLostForASecond) { sweep(Faults::Kind::request_lost, 1s); }
TEST(FaultSweep, RepliesLostForASecond) { sweep(Faults::Kind::reply_lost, 1s); }
TEST(FaultSweep, RequestsLostBeyondEveryTimeout) { sweep(Faults::Kind::request_lost, 3 * lease); }
TEST(FaultSweep, RepliesLostBeyondEveryTimeout) { sweep(Faults::Kind::reply_lost, 3 * lease); }

TEST(Outage, IsAnErrorAndNeverAnEmptyRead) {
    Faults faults;
    std::vector<Notice::Kind> notices;
    const auto scheduler = std::make_shared<detail::ManualScheduler>();
    const FaultyBus bus{
        faults, scheduler, {.on_notice = [&](const Notice& notice) { notices.push_back(notice.kind); }}};
    const auto queue = bus.queue("jobs");
    queue.publish("stored");
    faults = {.first_call = 1, .outage = 10min};
    EXPECT_THROW(std::ignore = queue.pull(), Unavailable);
    EXPECT_THROW(std::ignore = queue.peek(), Unavailable);
    EXPECT_THROW(std::ignore = queue.stats(), Unavailable);
    EXPECT_THAT([&] { queue.publish("refused"); },
                testing::Throws<Refused>(testing::Property(&Refused::reason, Refused::Reason::unavailable)));
    const Consumer consumer = queue.consume([](const Text&) {});
    scheduler->run_until(scheduler->now() + 1min);
    EXPECT_EQ(consumer.stats().failure, "the request was lost");
    EXPECT_EQ(consumer.stats().idle, 0s);

    scheduler->run_until(scheduler->now() + 10min);
    EXPECT_EQ(consumer.stats().failure, "");
    EXPECT_EQ(consumer.stats().accepted, 1);
    EXPECT_THAT(notices, testing::ElementsAre(Notice::Kind::disconnected, Notice::Kind::reconnected));
}

}  // namespace
}  // namespace millrace::test
