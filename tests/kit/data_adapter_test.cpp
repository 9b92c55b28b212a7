// A data adapter changes the wire format, and nothing else.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/fake_queue.hpp"
#include "testing/conformance/journal.hpp"

namespace millrace::test {
namespace {

using namespace conformance;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

/// `{"device": KEY, "values": [TEXT, ...]}`
class ForeignJson final : public DataAdapter {
    [[nodiscard]] std::string encode(const RawMessage& message) const override {
        return json{{"device", StreamId::parse(message.key()).key}, {"values", json::array({message.body()})}}.dump();
    }

    [[nodiscard]] std::vector<Decoded> decode(std::string_view bytes) const override {
        const json parsed = json::parse(bytes);
        std::vector<Decoded> events;
        for (const json& value : parsed.at("values")) {
            events.push_back({value.get<std::string>(), {.key = "device/" + parsed.at("device").get<std::string>()}});
        }
        return events;
    }
};

class ForeignFormat : public testing::Test {
protected:
    static constexpr std::string_view partition = "millrace.partition.stream.events.0";

    void arrive(std::string_view queue, const Texts& messages) { service.queue().send(queue, messages, deadline()); }

    FakeService service{{.extends = true, .data_adapter = std::make_shared<ForeignJson>()}};
    Bus bus = Bus::connect(service.url() + "?store=memory:", {.on_notice = [](const Notice&) {}});
    TextStreams streams = provider(bus, 1);
    Journal journal;
};

TEST_F(ForeignFormat, IsWhatTheServiceHolds) {
    streams.stream("device", "7").publish("21");
    EXPECT_THAT(service.queue().contents(partition), ElementsAre(R"({"device":"7","values":["21"]})"));
    const Subscription subscription = follow(streams, "reader", journal.handler());
    const RawEvent event = journal.wait_for(1).front();
    EXPECT_EQ(event.stream(), (StreamId{"device", "7"}));
    EXPECT_EQ(event.body(), "21");
}

TEST_F(ForeignFormat, EachEventOfAMessageHasItsOwnPosition) {
    arrive(partition, {R"({"device":"7","values":["a","b","c"]})", R"({"device":"7","values":["d"]})"});
    const Subscription subscription = follow(streams, "reader", journal.handler());
    const Events events = journal.wait_for(4);
    const std::string domain = events.front().position().domain();
    EXPECT_THAT(bodies(events), ElementsAre("a", "b", "c", "d"));
    EXPECT_THAT(positions(events), ElementsAre(Position{domain, 1, 0}.to_string(), Position{domain, 1, 1}.to_string(),
                                               Position{domain, 1, 2}.to_string(), Position{domain, 2, 0}.to_string()));
}

TEST_F(ForeignFormat, AMessageWithMoreEventsThanOneTurnTakesIsNotOvertaken) {
    const Texts all = numbered(2501);
    arrive(partition,
           {json{{"device", "0"}, {"values", numbered(2500)}}.dump(), R"({"device":"0","values":["2500"]})"});
    Subscription subscription = follow(streams, "reader", journal.handler());
    const Events events = journal.wait_for(all.size());
    EXPECT_EQ(bodies(events), all);
    EXPECT_EQ(events[2499].position().index(), 2499U);
    finish(subscription);
    EXPECT_THAT(service.queue().contents(partition), ElementsAre());
}

TEST_F(ForeignFormat, AMessageStaysUntilAllItsEventsAreAccepted) {
    arrive("jobs", {R"({"device":"7","values":["a","b"]})"});
    const TextQueue queue = bus.queue("jobs");
    pull_one(queue).accept();
    EXPECT_EQ(service.queue().contents("jobs").size(), 1U);
    auto second = pull_one(queue);
    EXPECT_EQ(second.payload(), "b");
    second.accept();
    EXPECT_THAT(service.queue().contents("jobs"), ElementsAre());
}

TEST_F(ForeignFormat, UndecodableBytesOfAQueueAreParkedAsTheyAre) {
    arrive("jobs", {noise(40), R"({"device":"7","values":["good"]})"});
    EXPECT_EQ(take_one(bus.queue("jobs")).body(), "good");
    const RawMessage parked = take_one(bus.queue("jobs.parked"));
    EXPECT_EQ(parked.body(), noise(40));
    EXPECT_THAT(std::string{parked.reason()}, HasSubstr("message 1 cannot be decoded"));
}

TEST_F(ForeignFormat, UndecodableBytesOfAStreamAreParkedAsTheyAre) {
    arrive(partition, {noise(40), R"({"device":"7","values":[]})", R"({"device":"7","values":["good"]})"});
    Subscription subscription = follow(streams, "reader", journal.handler());
    EXPECT_THAT(bodies(journal.wait_for(1)), ElementsAre("good"));
    EXPECT_THAT(bodies(take(bus.queue("events.parked"), 2)), ElementsAre(noise(40), R"({"device":"7","values":[]})"));
    finish(subscription);
    EXPECT_THAT(service.queue().contents(partition), ElementsAre());
}

TEST_F(ForeignFormat, AStreamCanStillEnd) {
    const Stream<std::string> stream = streams.stream("device", "7");
    stream.publish("last");
    stream.end();
    Subscription subscription = stream.subscribe("reader", journal.handler());
    EXPECT_TRUE(subscription.wait_for(patience));
    EXPECT_THAT(bodies(journal.events()), ElementsAre("last"));
}

TEST_F(ForeignFormat, WhatItCannotEncodeIsRefused) {
    EXPECT_THROW(bus.queue("jobs").publish("\xff"), Refused);
    EXPECT_THAT(service.queue().contents("jobs"), ElementsAre());
}

}  // namespace
}  // namespace millrace::test
