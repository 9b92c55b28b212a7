// Servers whose defaults would break a promise, reached directly and through PgBouncer.

#include <future>
#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

/// Sets careless defaults, and has writers contend for one queue under them.
void expect_safe_under(const std::string& isolation, const std::string& direct_url,
                       const std::function<Bus()>& connect) {
    const SqlSession dba{direct_url};
    const std::string alter = "ALTER DATABASE " + dba.run("SELECT current_database()");
    dba.run(alter + " SET default_transaction_isolation = '" + isolation + "'");
    dba.run(alter + " SET synchronous_commit = off");
    const Bus bus = connect();
    const TextQueue queue = bus.queue("jobs");
    dba.run(R"(CREATE TABLE seen (settings text);
               CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                   INSERT INTO seen VALUES (current_setting('transaction_isolation') || ', ' ||
                                            current_setting('synchronous_commit'));
                   RETURN NULL;
               END $$;
               CREATE TRIGGER see AFTER INSERT ON millrace.frames_0
               FOR EACH ROW WHEN (new.log % 2 = 0) EXECUTE FUNCTION see())");

    Inbox inbox;
    const Consumer consumer = inbox.consume(queue);
    Bodies sent;
    std::vector<std::future<void>> writers;
    for (const std::string& writer : numbered("writer", 3)) {
        const Bodies bodies = numbered(writer + "-", 40);
        sent.insert(sent.end(), bodies.begin(), bodies.end());
        writers.push_back(std::async(std::launch::async, [&connect, bodies] {
            const Bus own = connect();
            publish_each(own.queue("jobs"), bodies);
        }));
    }
    for (std::future<void>& writer : writers) {
        writer.get();
    }

    EXPECT_TRUE(eventually([&] { return is_empty(queue); }));
    EXPECT_THAT(inbox.bodies(), UnorderedElementsAreArray(sent));
    EXPECT_EQ(dba.run("SELECT string_agg(DISTINCT settings, '; ') FROM seen"), "read committed, on");
}

using ServerDefaults = PostgresTest;

TEST_F(ServerDefaults, RepeatableReadReusesNoNumberAndCommitsStayDurable) {
    expect_safe_under("repeatable read", url(), [this] { return connect(); });
    EXPECT_FALSE(noticed(Notice::Kind::disconnected));
    EXPECT_FALSE(noticed(Notice::Kind::polling));
}

TEST_F(ServerDefaults, SerializableReusesNoNumberAndCommitsStayDurable) {
    expect_safe_under("serializable", url(), [this] { return connect(); });
    EXPECT_FALSE(noticed(Notice::Kind::disconnected));
}

using ServerSettings = OwnServerTest;

TEST_F(ServerSettings, BehindPgBouncerItIsAsSafeAndPollsAndLeavesNoSessionState) {
    const std::string pooled = server().services("start", "pgbouncer");
    expect_safe_under("serializable", url(), [&] { return connect_to(pooled); });
    EXPECT_FALSE(noticed(Notice::Kind::disconnected));
    EXPECT_TRUE(noticed(Notice::Kind::polling));

    // Each open transaction keeps one of the pool's sessions, so together they see them all.
    const int sessions = std::stoi(as_superuser("SELECT count(*) FROM pg_stat_activity WHERE usename = 'millrace'"));
    ASSERT_GT(sessions, 0);
    std::vector<SqlSession> clients;
    for (int session = 0; session < sessions; ++session) {
        const SqlSession& client = clients.emplace_back(pooled);
        EXPECT_EQ(client.run(R"(BEGIN; SELECT string_agg(name, ', ') FROM (
            SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN
                ('statement_timeout', 'application_name', 'client_encoding')  -- this client's, and the pooler's
            UNION ALL SELECT name FROM pg_prepared_statements
            UNION ALL SELECT pg_listening_channels()
            UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory') state)"),
                  "");
    }
}

TEST_F(ServerSettings, AServerThatDoesNotSyncIsRefusedUnlessDurabilityIsRelaxed) {
    for (const std::string setting : {"fsync", "full_page_writes"}) {
        as_superuser("ALTER SYSTEM RESET ALL");
        as_superuser("ALTER SYSTEM SET " + setting + " = off");
        as_superuser("SELECT pg_reload_conf()");
        ASSERT_TRUE(eventually([&] { return as_superuser("SHOW " + setting) == "off"; }));

        EXPECT_THAT([&] { return connect_to(url()); },
                    ThrowsMessage<SetupError>(AllOf(HasSubstr(setting + " = on"), HasSubstr("durability=relaxed"))));
        const Bus relaxed = connect_to(with_parameter(url(), "durability=relaxed"));
        relaxed.queue("jobs").publish("at my own risk");
        EXPECT_THAT(take_all(relaxed.queue("jobs")), ElementsAre("at my own risk"));
    }
}

}  // namespace
}  // namespace millrace::test::hazards
