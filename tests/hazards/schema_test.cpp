// Installing the schema, or finding it installed by someone else.

#include <future>
#include <latch>
#include "hazards/fixture.hpp"
#include "support/process.hpp"

namespace millrace::test::hazards {
namespace {

/// Applies the printed schema as a DBA would, with the database's own client.
void apply_printed_schema(const std::string& url) {
    const std::string path = url.substr(url.find(':') + 1);
    const Outcome outcome = run(url.starts_with("sqlite:") ? Bodies{"sqlite3", "-bail", path}
                                                           : Bodies{"psql", "-X", "--set=ON_ERROR_STOP=1", url},
                                {.input = Bus::schema(url)});
    ASSERT_EQ(outcome.status, 0) << outcome.error;
}

using Schema = EachDatabaseTest;

TEST_P(Schema, ManyCanInstallItAtOnce) {
    constexpr int programs = 8;
    std::latch start{programs};
    std::vector<std::future<void>> running;
    for (const std::string& name : numbered("program", programs)) {
        running.push_back(std::async(std::launch::async, [&, name] {
            start.arrive_and_wait();
            const Bus bus = connect();
            bus.queue("jobs").publish(name);
        }));
    }
    for (std::future<void>& program : running) {
        EXPECT_NO_THROW(program.get());
    }
    const Bus bus = connect();
    EXPECT_THAT(take_all(bus.queue("jobs")), UnorderedElementsAreArray(numbered("program", programs)));
}

TEST_P(Schema, ThePrintedOnePassesVerification) {
    apply_printed_schema(url());

    const Bus bus = connect_to(with_parameter(url(), "schema=verify"));
    bus.queue("jobs").publish("works");
    EXPECT_THAT(take_all(bus.queue("jobs")), ElementsAre("works"));
}

TEST_P(Schema, AMissingOneIsNotInstalledByVerification) {
    sql("CREATE TABLE orders (id integer)");
    for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_THAT([&] { return connect_to(with_parameter(url(), "schema=verify")); },
                    ThrowsMessage<SetupError>(HasSubstr("millrace schema")));
    }
}

TEST_P(Schema, ANewerOneIsRefused) {
    connect().close();
    sql(on_postgres() ? "UPDATE millrace.schema_version SET version = 99" : "UPDATE millrace_schema SET version = 99");

    EXPECT_THAT([&] { return connect(); }, ThrowsMessage<SetupError>(AllOf(HasSubstr("99"), HasSubstr("newer"))));
}

MILLRACE_ON_EACH_DATABASE(Schema);

using Rights = OwnServerTest;

TEST_F(Rights, ARoleWithoutDdlRightsCannotInstallButCanDoAllTheRest) {
    as_superuser("CREATE ROLE app LOGIN");
    const std::string app = with_parameter(with_user(url(), "app"), "reuse_after=100ms");
    EXPECT_THAT([&] { return connect_to(app); }, ThrowsMessage<SetupError>(HasSubstr("millrace schema")));
    apply_printed_schema(url());
    EXPECT_THAT([&] { return connect_to(app); }, ThrowsMessage<SetupError>(HasSubstr("permission denied")));
    const SqlSession dba{url()};
    dba.run(R"(GRANT USAGE ON SCHEMA millrace TO app;
               GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON ALL TABLES IN SCHEMA millrace TO app;
               GRANT USAGE ON ALL SEQUENCES IN SCHEMA millrace TO app)");

    const Bus bus = connect_to(with_parameter(app, "schema=verify"));
    const auto all = bus.exchange("all", ExchangeKind::fanout);
    all.bind("jobs");
    all.publish_batch(noise(200, 10'000), {.delay = 1ms});
    EXPECT_EQ(take_all(bus.queue("jobs")).size(), 200);
    EXPECT_TRUE(eventually([&] {
        return dba.number("SELECT pg_relation_size('millrace.frames_0') + pg_relation_size('millrace.deferred_0')") ==
               0;
    }));
    EXPECT_TRUE(bus.delete_queue("jobs"));
}

}  // namespace
}  // namespace millrace::test::hazards
