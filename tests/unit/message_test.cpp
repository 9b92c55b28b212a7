#include <gtest/gtest.h>

#include <future>
#include <millrace/bus.hpp>

namespace millrace {
namespace {

using Text = Message<std::string>;

template <class F>
concept Consumes = requires(Queue<std::string> queue, F handler) { queue.consume(handler); };

template <class F>
concept ConsumesBatches = requires(Queue<std::string> queue, F handler) { queue.consume_batch(handler); };

template <class Range>
concept PublishesBatch = requires(Queue<std::string> queue, Range range) { queue.publish_batch(range); };

static_assert(Consumes<void (*)(const Text&)>);
static_assert(Consumes<Ack (*)(const RawMessage&)>);
static_assert(Consumes<Ack (*)(Text, std::stop_token)>);
static_assert(ConsumesBatches<void (*)(std::span<const Text>, std::stop_token)>);
static_assert(!Consumes<bool (*)(const Text&)>, "false would accept the message");
static_assert(!Consumes<std::future<void> (*)(const Text&)>, "the work would be accepted before it was done");
static_assert(!Consumes<std::future<Ack> (*)(const Text&, std::stop_token)>);
static_assert(!Consumes<void (*)(Text&)>);
static_assert(!Consumes<void (*)(const Message<Bytes>&)>);
static_assert(!Consumes<void (*)(std::span<const Text>)>);
static_assert(!ConsumesBatches<void (*)(const Text&)>);
static_assert(PublishesBatch<std::vector<const char*>>);
static_assert(!PublishesBatch<std::string>, "it would send each character");
static_assert(!Payload<std::mutex>);
static_assert(!std::is_copy_constructible_v<Consumer> && !std::is_copy_constructible_v<Pulled<std::string>>);

TEST(Message, CanBeMadeByHand) {
    const Text message{"body", {.id = "one", .attempt = 3, .key = "k", .headers = {{"h", 1.5}}}};
    EXPECT_EQ(message.payload(), "body");
    EXPECT_EQ(message.correlation(), "one");
    EXPECT_EQ(message.attempt(), 3);
    EXPECT_EQ(message.key(), "k");
    EXPECT_EQ(message.header("h"), HeaderValue{1.5});
    EXPECT_FALSE(message.redelivered());
}

TEST(Message, ACopyOutlivesTheOriginal) {
    std::optional<Message<std::string_view>> original{std::in_place, std::string(100, 'x')};
    Message<std::string_view> copy{"other"};
    copy = *original;
    original.reset();
    EXPECT_EQ(copy.payload(), std::string(100, 'x'));
}

TEST(Message, BytesViewTheBodyWithoutACopy) {
    const Message<Bytes> message{Codec<Bytes>::decode("abc")};
    EXPECT_EQ(static_cast<const void*>(message.payload().data()), message.body().data());
    EXPECT_EQ(message.payload().size(), 3);
}

TEST(Handler, ReturningNothingAfterAStopDoesNotAccept) {
    const Text message{"body"};
    const std::stop_source source;
    auto watches = [](const Text&, const std::stop_token&) {};
    auto ignores = [](const Text&) {};
    EXPECT_EQ(detail::call_handler(watches, message, source.get_token()), Ack::accept());
    source.request_stop();
    EXPECT_EQ(detail::call_handler(watches, message, source.get_token()), Ack::release());
    EXPECT_EQ(detail::call_handler(ignores, message, source.get_token()), Ack::accept());
}

}  // namespace
}  // namespace millrace
