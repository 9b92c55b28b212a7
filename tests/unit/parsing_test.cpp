#include <gmock/gmock.h>

#include <millrace/adapter/url.hpp>
#include <millrace/bus.hpp>
#include <millrace/errors.hpp>
#include <millrace/time.hpp>

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(Duration, IsReadAsPeopleWriteIt) {
    const std::vector<std::pair<std::string_view, Duration>> examples{
        {"0", 0ms},         {"0s", 0ms},      {"250ms", 250ms},        {"2s", 2s},          {"1.5h", 90min},
        {"1h 30m", 90min},  {"1h30m", 90min}, {"7 days", 168h},        {" 2 Weeks ", 336h}, {".5s", 500ms},
        {"1.001s", 1001ms}, {" 0 ", 0ms},     {"36525d", max_duration}};
    for (const auto& [text, duration] : examples) {
        EXPECT_EQ(parse_duration(text), duration) << text;
    }
}

TEST(Duration, AnythingElseIsRefused) {
    for (const char* text :
         {"", " ", "5", "s", "-1s", "1s -1s", "1 month", "1e3s", "infs", "nan s", "1s2", "1,5s", "36526d"}) {
        EXPECT_THROW(std::ignore = parse_duration(text), UsageError) << text;
    }
}

TEST(Timestamp, IsWrittenInUtcWithMilliseconds) {
    EXPECT_EQ(to_string(Timestamp{1'709'210'096'007ms}), "2024-02-29T12:34:56.007Z");
    EXPECT_EQ(to_string(Timestamp{-1ms}), "1969-12-31T23:59:59.999Z");
}

TEST(Url, SplitsIntoSchemeLocationAndParameters) {
    const Url url{"Postgres://u:p%40@a:1,b:2/db?x=1%262&y=a+b&z"};
    EXPECT_EQ(url.scheme(), "postgres");
    EXPECT_EQ(url.location(), "//u:p%40@a:1,b:2/db");
    EXPECT_THAT(url.parameters(),
                testing::ElementsAre(testing::Pair("x", "1&2"), testing::Pair("y", "a+b"), testing::Pair("z", "")));
}

TEST(Url, APathIsDecoded) {
    EXPECT_EQ(Url{"sqlite:my shop.db"}.path(), "my shop.db");
    EXPECT_EQ(Url{"sqlite:///var/a%3Fb+c.db?x=1"}.path(), "/var/a?b+c.db");
    EXPECT_EQ(Url{"sqlite:100%.db"}.path(), "100%.db");
    EXPECT_EQ(Url{"memory:"}.path(), "");
}

TEST(Url, EachParameterIsTakenOnce) {
    Url url{"x:?mode=FAST&n=1&n=2&typo=1"};
    EXPECT_EQ(url.take_choice("mode", {"safe", "fast"}), "fast");
    EXPECT_EQ(url.take_choice("mode", {"safe", "fast"}), "safe");
    EXPECT_EQ(url.take("n"), "2");
    EXPECT_EQ(url.take("n"), std::nullopt);
    EXPECT_THAT([&] { url.expect_no_parameters(); }, ThrowsMessage<UsageError>(HasSubstr("typo")));
    EXPECT_THAT([&] { std::ignore = url.take_choice("typo", {"a", "b"}); },
                ThrowsMessage<UsageError>(HasSubstr("a, b")));
}

TEST(Url, AnErrorNeverQuotesTheLocation) {
    using namespace std::string_literals;
    for (const std::string& text :
         {"secret"s, ":secret"s, "//u:secret@h"s, "x:secret\0"s, "unknown://u:secret@h"s, "memory:secret"s}) {
        EXPECT_THAT([&] { std::ignore = Bus::connect(text); }, ThrowsMessage<UsageError>(Not(HasSubstr("secret"))));
    }
}

}  // namespace
}  // namespace millrace
