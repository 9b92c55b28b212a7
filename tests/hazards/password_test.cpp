// A URL's password appears in no error and no notice, however badly it is written.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

constexpr auto secret = "hunter2";

class Password : public PostgresTest {
protected:
    [[nodiscard]] std::string failure_of(const std::string& bad_url) {
        try {
            connect_to(bad_url).close();
        } catch (const Error& error) {
            return error.what();
        }
        ADD_FAILURE() << bad_url << " was accepted";
        return {};
    }
};

TEST_F(Password, WithRawDelimitersIsInNoError) {
    TcpProxy proxy{port_of(url())};
    proxy.cut();
    // Wherever a parser splits these, the only address that it can find is the proxy's.
    const std::string port = std::to_string(proxy.port());
    const std::string head = "postgres://127.0.0.1:" + port;
    const std::string tail = "@127.0.0.1:" + port + "/db?hostaddr=127.0.0.1&port=" + port;
    for (const char* rest :
         {"hunter2", "/hunter2", "?hunter2", "@hunter2", "%hunter2", "#hunter2", " hunter2", "/hunter2?x", "?x=hunter2",
          "?hunter2&x", "?schema=hunter2", "?sslmode=hunter2", "?reuse_after=hunter2", "@hunter2/x", "%2Fhunter2"}) {
        EXPECT_THAT(failure_of(std::string{head}.append(rest).append(tail)), Not(HasSubstr(secret))) << rest;
    }
}

TEST_F(Password, IsInNoErrorAboutTheRestOfTheUrl) {
    const std::string good = with_user(url(), sql("SELECT current_user") + ":" + secret);
    for (const std::string& bad :
         {with_parameter(good, "dbname=missing"), with_parameter(good, "user=missing"), with_parameter(good, "typo=1"),
          with_parameter(good, "schema=typo"), "typo" + good, good.substr(good.find("//") + 2)}) {
        EXPECT_THAT(failure_of(bad), Not(HasSubstr(secret)));
    }
}

TEST_F(Password, IsInNoNoticeOrFailureOfAnOutage) {
    TcpProxy proxy{port_of(url())};
    const Bus bus = connect_to(through(proxy, with_user(url(), sql("SELECT current_user") + ":" + secret)),
                               {.confirm_timeout = 500ms});
    const TextQueue queue = bus.queue("jobs");
    proxy.cut();
    const Consumer consumer = queue.consume([](const TextMessage&) {});

    EXPECT_THAT([&] { queue.publish("x"); }, ThrowsMessage<Error>(Not(HasSubstr(secret))));
    ASSERT_TRUE(eventually([&] { return noticed(Notice::Kind::disconnected) && !consumer.stats().failure.empty(); }));
    EXPECT_THAT(consumer.stats().failure, Not(HasSubstr(secret)));
    for (const Notice& notice : notices(Notice::Kind::disconnected)) {
        EXPECT_THAT(notice.text, Not(HasSubstr(secret)));
    }
    proxy.restore();
}

}  // namespace
}  // namespace millrace::test::hazards
