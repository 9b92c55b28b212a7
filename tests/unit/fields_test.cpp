#include "core/fields.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "core/frame_builder.hpp"

namespace millrace::detail {
namespace {

RawMessage message_with(std::string_view shared, std::string_view own) {
    FrameBuilder builder;
    builder.share(shared);
    builder.add({.body = "body", .fields = own}, 0);
    const FramePtr frame = builder.finish();
    const RawMessage view = frame->message(0);
    return RawMessage{view};
}

TEST(Wire, NumbersSurviveAtEveryWidth) {
    for (unsigned bit = 0; bit < 64; ++bit) {
        for (const std::uint64_t value : {(1UL << bit) - 1, 1UL << bit, ~(1UL << bit), ~0UL << bit}) {
            std::string stored;
            Writer{stored}.number(value).signed_number(static_cast<std::int64_t>(value)).fixed(value);
            Reader in{stored};
            EXPECT_EQ(in.number(), value);
            EXPECT_EQ(in.signed_number(), static_cast<std::int64_t>(value));
            EXPECT_EQ(in.fixed(), value);
            EXPECT_TRUE(in.empty());
        }
    }
}

TEST(Wire, TheStoredBytesAreFixed) {
    std::string stored;
    Writer{stored}.number(300).signed_number(-2).text("hi").fixed(0x0807060504030201);
    EXPECT_EQ(stored, "\xac\x02\x03\x02hi\x01\x02\x03\x04\x05\x06\x07\x08");
}

TEST(Wire, AReaderNeverPassesTheEnd) {
    EXPECT_THROW(Reader{"\x80"}.number(), DecodeError);
    EXPECT_THROW(Reader{"\x05hi"}.text(), DecodeError);
    EXPECT_THROW(Reader{"\x05hi"}.count(), DecodeError);
    EXPECT_THROW(Reader{"1234567"}.fixed(), DecodeError);
    EXPECT_THROW(Reader{std::string(11, '\xff')}.number(), DecodeError);
}

TEST(Fields, OwnFieldsWinOverSharedOnes) {
    std::string shared;
    std::string own;
    FieldWriter{shared}.text(Field::type, "shared").text(Field::origin, "shared").headers({{"a", true}, {"b", true}});
    FieldWriter{own}.text(Field::type, "own").headers({{"a", false}});
    const RawMessage message = message_with(shared, own);
    EXPECT_EQ(message.type(), "own");
    EXPECT_EQ(message.origin(), "shared");
    EXPECT_EQ(message.header("a"), HeaderValue{false});
    EXPECT_EQ(message.headers(), (Headers{{"a", false}, {"b", true}}));
}

TEST(Fields, AnUnknownFieldIsSkippedByReadersAndKeptByCopies) {
    std::string future;
    Writer{future}.number(1000).text("from a later version");
    std::string own = future;
    FieldWriter{own}.text(Field::reason, "why");
    EXPECT_EQ(message_with("", own).reason(), "why");
    std::string copy;
    FieldWriter{copy}.all_but(own, {Field::reason});
    EXPECT_EQ(copy, future);
}

TEST(Fields, HeadersKeepTheirTypesAtTheExtremes) {
    const Headers headers{{"", std::string{}},
                          {"bytes", std::vector<std::byte>{}},
                          {"false", false},
                          {"infinite", -std::numeric_limits<double>::infinity()},
                          {"most", std::numeric_limits<std::int64_t>::max()},
                          {"time", Timestamp::min()}};
    EXPECT_EQ(RawMessage("", {.headers = headers}).headers(), headers);
}

TEST(Fields, AGeneratedIdIsAVersion8Uuid) {
    for (const std::uint64_t random : {0UL, ~0UL}) {
        const auto prefix = make_id_prefix(random, random);
        const IdText id = format_id({prefix.data(), prefix.size()}, 0xabc);
        EXPECT_THAT(std::string(id.begin(), id.end()),
                    testing::MatchesRegex("[0f]{8}-[0f]{4}-8[0f]{3}-[8b][0f]{3}-[0f]{4}00000abc"));
    }
}

}  // namespace
}  // namespace millrace::detail
