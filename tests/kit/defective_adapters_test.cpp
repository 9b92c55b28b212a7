// The conformance suite must fail adapters that break the contract, and only in the cases that concern the defect.

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <millrace/errors.hpp>
#include <millrace/testing/conformance.hpp>
#include <sstream>

#include "support/fake_queue.hpp"

namespace millrace::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class AcksEarly final : public FakeQueue {
    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override {
        std::vector<Received> messages = FakeQueue::receive(queue, most, lease, deadline);
        complete(queue, messages, deadline);
        return messages;
    }
};

class HidesFailedReads final : public FakeQueue {
    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override {
        try {
            return FakeQueue::receive(queue, most, lease, deadline);
        } catch (const Unavailable&) {
            return {};
        }
    }
};

class HidesFailedSends final : public FakeQueue {
    void send(std::string_view queue, std::span<const std::string> messages, Instant deadline) override {
        try {
            FakeQueue::send(queue, messages, deadline);
        } catch (const Unavailable&) {
            // This is the defect.
        }
    }
};

/// Numbers each delivery, and keeps the service's own number in the receipt.
class Renumbers final : public FakeQueue {
    std::vector<Received> receive(std::string_view queue, std::size_t most, Duration lease, Instant deadline) override {
        std::vector<Received> messages = FakeQueue::receive(queue, most, lease, deadline);
        for (Received& message : messages) {
            message.receipt = std::to_string(std::exchange(message.sequence, ++deliveries_)) + ' ' + message.receipt;
        }
        return messages;
    }

    void complete(std::string_view queue, std::span<const Received> messages, Instant deadline) override {
        for (Received message : messages) {
            std::istringstream{message.receipt} >> message.sequence >> message.receipt;
            FakeQueue::complete(queue, {&message, 1}, deadline);
        }
    }

    std::atomic<std::uint64_t> deliveries_ = 0;
};

constexpr auto in_order = "streams.each_stream_arrives_once_and_in_order";
constexpr auto outage = "failures.check_2_an_outage_is_an_error_and_never_an_empty_read";
constexpr auto crash = "failures.check_3_receiver_fails_before_acknowledgement";
constexpr auto duplicate = "failures.check_5_duplicate_delivery_keeps_the_position";
constexpr auto dead_worker = "leases.a_dead_workers_messages_are_redelivered";

/// What the suite reports of one case, on an adapter of this kind.
template <class Queue>
std::future<std::string> report(const char* name) {
    return std::async(std::launch::async, [name] {
        std::optional<FakeService> service;
        const conformance::Subject subject{
            .fresh_url = [&] { return service.emplace(SimpleQueueOptions{}, std::make_shared<Queue>()).url(); },
            .set_reachable = [&](bool reachable) { service->queue().set_reachable(reachable); }};
        std::ostringstream text;
        const bool passed = conformance::run(subject, text, name);
        EXPECT_EQ(passed, text.str().find("FAILED") == std::string::npos) << text.str();
        return text.str();
    });
}

auto passes() { return HasSubstr("1 of 1 cases passed"); }
auto fails_with(const std::string& text) { return testing::AllOf(HasSubstr("0 of 1 cases passed"), HasSubstr(text)); }

TEST(DefectiveAdapter, OneThatAcksEarlyFailsWhereAReceiverDies) {
    EXPECT_THAT(report<AcksEarly>(in_order).get(), passes());
    EXPECT_THAT(report<AcksEarly>(outage).get(), passes());
    EXPECT_THAT(report<AcksEarly>(crash).get(), fails_with(R"(expected "0", but got "5")"));

    // These wait for a message that is gone.
    const Duration patience = conformance::set_patience(3s);
    auto of_queue = report<AcksEarly>(dead_worker);
    auto of_stream = report<AcksEarly>(duplicate);
    EXPECT_THAT(of_queue.get(), fails_with("expected 2 messages, but got 0"));
    EXPECT_THAT(of_stream.get(), fails_with("5 events come"));
    conformance::set_patience(patience);
}

TEST(DefectiveAdapter, OneThatHidesErrorsFailsInAnOutage) {
    EXPECT_THAT(report<HidesFailedReads>(in_order).get(), passes());
    EXPECT_THAT(report<HidesFailedReads>(outage).get(), fails_with("a read in an outage fails"));
    EXPECT_THAT(report<HidesFailedSends>(in_order).get(), passes());
    EXPECT_THAT(report<HidesFailedSends>(outage).get(), fails_with("a send in an outage fails"));
}

TEST(DefectiveAdapter, OneThatRenumbersFailsWhereAnEventComesAgain) {
    auto after_crash = report<Renumbers>(crash);
    auto after_failed_ack = report<Renumbers>(duplicate);
    EXPECT_THAT(report<Renumbers>(in_order).get(), passes());
    EXPECT_THAT(report<Renumbers>(dead_worker).get(), passes());
    EXPECT_THAT(after_crash.get(), fails_with(R"(but got "v1:events.)"));
    EXPECT_THAT(after_failed_ack.get(), fails_with(R"(but got "v1:events.)"));
}

TEST(ConformanceSuite, FailsIfNoCaseMatches) {
    const FakeService service;
    std::ostringstream text;
    EXPECT_FALSE(conformance::run({.fresh_url = [&] { return service.url(); }}, text, "no_such_topic"));
    EXPECT_THAT(text.str(), HasSubstr("0 of 0"));
}

TEST(ConformanceSuite, ACapabilityOnlyAddsCases) {
    const auto names = [](const conformance::Subject& subject) {
        std::set<std::string_view> found;
        for (const conformance::Case& each : conformance::cases_for(subject)) {
            found.insert(each.name);
        }
        return found;
    };
    const FakeService plain;
    const FakeService extending{{.extends = true}};
    auto fewer = names({.fresh_url = [&] { return plain.url(); }});
    for (const auto& more : {names({.fresh_url = [&] { return extending.url(); }}),
                             names({.fresh_url = [&] { return extending.url() + "?store=memory:"; }}),
                             names({.fresh_url = [] { return "memory:"; }})}) {
        EXPECT_TRUE(std::ranges::includes(more, fewer));
        EXPECT_GT(more.size(), fewer.size());
        fewer = more;
    }
}

}  // namespace
}  // namespace millrace::test
