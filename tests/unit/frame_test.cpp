#include <gtest/gtest.h>

#include <millrace/adapter/frame.hpp>

#include "core/fields.hpp"
#include "core/frame_builder.hpp"
#include "unit/property.hpp"

namespace millrace::detail {
namespace {

FramePtr frame_of(const std::vector<std::string>& bodies) {
    std::string shared;
    FieldWriter{shared}.text(Field::origin, "test@host");
    FrameBuilder builder;
    builder.share(shared);
    for (const std::string& body : bodies) {
        builder.add({.body = body, .key = std::string_view{body}.substr(0, body.size() / 2)}, builder.count());
    }
    return builder.finish();
}

/// One that is stored plain, and one that is compressed.
std::vector<FramePtr> sample_frames() {
    return {frame_of({"one", "", "three"}), frame_of(std::vector<std::string>(100, "much the same as its neighbour"))};
}

TEST(Frame, AnyMessagesSurvivePacking) {
    test::check_property([](const std::vector<std::string>& bodies) {
        const FramePtr frame = Frame::unpack(frame_of(bodies)->packed());
        RC_ASSERT(frame->count() == bodies.size());
        for (std::uint32_t index = 0; index < frame->count(); ++index) {
            const RawMessage message = frame->message(index);
            RC_ASSERT(std::string{message.body()} == bodies[index]);
            RC_ASSERT(std::string{message.key()} == bodies[index].substr(0, bodies[index].size() / 2));
            RC_ASSERT(std::string{message.origin()} == "test@host");
        }
    });
}

TEST(Frame, AnyEnvelopeSurvivesPacking) {
    test::check_property([](const std::string& text, const std::string& name, std::int64_t number, double real) {
        const Envelope envelope{.id = "i" + text,
                                .type = "t" + name,
                                .version = static_cast<std::int32_t>(number),
                                .correlation = "c" + text,
                                .causation = name,
                                .attempt = static_cast<std::int32_t>(number / 2),
                                .first_seen = Timestamp{Duration{number}},
                                .origin = text,
                                .key = name,
                                .routing_key = text,
                                .content_type = name,
                                .reason = text,
                                .source = name,
                                .headers = {{name, text}, {name + "n", number}, {name + "r", real}},
                                .context = {{name, text}, {text + "x", ""}}};
        const FramePtr frame = Frame::unpack(Frame::of(text, envelope)->packed());
        RC_ASSERT(frame->message(0).envelope() == envelope);
    });
}

TEST(Frame, ArbitraryRecordsAreRefusedOrStayInBounds) {
    test::check_property(
        [](const std::string& records) {
            for (std::uint32_t count = 1; count <= 3; ++count) {
                try {
                    const Frame frame{records, count};
                    const Frame::Entry& last = frame.entry(count - 1);
                    RC_ASSERT(last.body_at + last.body_size <= records.size());
                } catch (const DecodeError&) {
                    // As good an answer.
                }
            }
        },
        1000);
}

TEST(Frame, CompressesOnlyWhereItPays) {
    const std::vector<FramePtr> frames = sample_frames();
    EXPECT_GT(frames[0]->packed().size(), frames[0]->bytes());
    EXPECT_LT(frames[1]->packed().size(), frames[1]->bytes() / 2);
}

TEST(Frame, TheMostCompressibleBodySurvives) {
    const std::string zeros(std::size_t{16} << 20U, '\0');
    EXPECT_TRUE(Frame::unpack(Frame::of(zeros, {})->packed())->message(0).body() == zeros);
}

TEST(Frame, EveryFlippedBitIsDetected) {
    for (const FramePtr& frame : sample_frames()) {
        for (std::size_t bit = 0; bit < frame->packed().size() * 8; ++bit) {
            std::string stored{frame->packed()};
            stored[bit / 8] = static_cast<char>(stored[bit / 8] ^ (1 << (bit % 8)));
            ASSERT_THROW(std::ignore = Frame::unpack(stored), DecodeError) << "bit " << bit;
        }
    }
}

TEST(Frame, EveryTruncationAndAnExtensionIsDetected) {
    for (const FramePtr& frame : sample_frames()) {
        for (std::size_t size = 0; size < frame->packed().size(); ++size) {
            ASSERT_THROW(std::ignore = Frame::unpack(frame->packed().substr(0, size)), DecodeError) << size;
        }
        EXPECT_THROW(std::ignore = Frame::unpack(std::string{frame->packed()} + '\0'), DecodeError);
    }
}

TEST(Frame, ACopiedMessageKeepsItsIdAndSharedFields) {
    FrameBuilder builder;
    for (const std::uint64_t seed : {1U, 2U}) {
        const auto prefix = make_id_prefix(seed, seed);
        std::string shared;
        FieldWriter{shared}.text(Field::id_prefix, {prefix.data(), prefix.size()});
        builder.share(shared);
        builder.add({.body = "a"}, 0);
        builder.add({.body = "b", .key = "k"}, 1);
    }
    const FramePtr whole = builder.finish();
    builder.copy(*whole, 1);
    builder.copy(*whole, 3);
    const FramePtr part = builder.finish();
    EXPECT_EQ(part->message(0).envelope(), whole->message(1).envelope());
    EXPECT_EQ(part->message(1).envelope(), whole->message(3).envelope());
    EXPECT_NE(part->message(0).id(), part->message(1).id());
}

}  // namespace
}  // namespace millrace::detail
