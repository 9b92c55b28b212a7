// Registers each conformance case for each back end, as BACK_END/TOPIC.CASE.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <millrace/testing/conformance.hpp>
#include <optional>

#include "support/fake_queue.hpp"
#include "support/postgres.hpp"
#include "support/tcp_proxy.hpp"
#include "support/temp_dir.hpp"

namespace millrace::test {
namespace {

using conformance::Case;
using conformance::Subject;
using Check = std::function<void(const Subject&)>;

/// Makes a subject, gives it to the check, and clears up.
using Stage = void (*)(const Check&);

void on_memory(const Check& check) {
    check({.driver = memory_driver(), .fresh_url = [] { return "memory:"; }, .shared = false, .remote = false});
}

/// The suite lends it a store.
void on_three_calls(const Check& check) {
    std::optional<FakeService> service;
    check({.fresh_url = [&] { return service.emplace().url(); },
           .set_reachable = [&](bool reachable) { service->queue().set_reachable(reachable); }});
}

#ifdef MILLRACE_WITH_SQLITE
void on_three_calls_and_extend(const Check& check) {
    register_scheme("sqlite", sqlite_driver());
    std::optional<TempDir> folder;
    std::optional<FakeService> service;
    check({.fresh_url =
               [&] {
                   return service.emplace(SimpleQueueOptions{.extends = true}).url() +
                          "?store=sqlite:" + (folder.emplace() / "store.db").string();
               },
           .set_reachable = [&](bool reachable) { service->queue().set_reachable(reachable); }});
}

void on_sqlite(const Check& check) {
    std::optional<TempDir> folder;
    check({.driver = sqlite_driver(),
           .fresh_url = [&] { return "sqlite:" + (folder.emplace() / "bus.db").string(); },
           .remote = false});
}
#endif

#ifdef MILLRACE_WITH_POSTGRES
/// For the cases that need an outage.
void on_proxied_postgres(const Check& check) {
    MILLRACE_REQUIRE_POSTGRES();
    const PostgresDatabase database;
    const std::string& url = database.url();
    const std::size_t port = url.rfind(':') + 1;
    TcpProxy proxy{static_cast<std::uint16_t>(std::stoi(url.substr(port)))};
    check({.driver = postgres_driver(),
           .fresh_url = [&] { return url.substr(0, port) + std::to_string(proxy.port()) + url.substr(url.rfind('/')); },
           .set_reachable = [&](bool reachable) { reachable ? proxy.restore() : proxy.cut(); }});
}

void on_postgres(const Check& check) {
    MILLRACE_REQUIRE_POSTGRES();
    std::optional<PostgresDatabase> database;
    check({.driver = postgres_driver(), .fresh_url = [&] { return database.emplace().url(); }});
}

void on_pgbouncer(const Check& check) {
    MILLRACE_REQUIRE_POSTGRES();
    const char* pooler = std::getenv("MILLRACE_TEST_PGBOUNCER_URL");
    if (pooler == nullptr) {
        constexpr auto advice = "set MILLRACE_TEST_PGBOUNCER_URL to what `scripts/services start pgbouncer` prints";
        ASSERT_EQ(std::getenv("CI"), nullptr) << advice;
        GTEST_SKIP() << advice;
    }
    const std::string url = pooler;
    std::optional<PostgresDatabase> database;
    check({.driver = postgres_driver(),
           .fresh_url = [&] { return url.substr(0, url.rfind('/') + 1) + database.emplace().name(); }});
}
#endif

class StagedTest : public testing::Test {
public:
    StagedTest(Stage stage, Check check) : stage_{stage}, check_{std::move(check)} {}

private:
    void TestBody() override { stage_(check_); }

    Stage stage_;
    Check check_;
};

void add(const std::string& back_end, Stage stage, std::string_view topic, std::string_view name, const Check& check) {
    testing::RegisterTest((back_end + '/').append(topic).c_str(), std::string{name}.c_str(), nullptr, nullptr, __FILE__,
                          __LINE__, [=] { return new StagedTest{stage, check}; });
}

/// Listing the tests must need no server, so what a back end lacks is stated here, and a test checks the statement.
void add_back_end(const std::string& back_end, Stage stage, const conformance::Features& lacks = {}) {
    std::size_t count = 0;
    for (const Case& each : conformance::all_cases()) {
        if (std::ranges::find_first_of(each.needs, lacks) == each.needs.end()) {
            add(back_end, stage, each.topic, each.name, each.run);
            ++count;
        }
    }
    add(back_end, stage, "features", "choose_these_cases",
        [count](const Subject& subject) { EXPECT_EQ(conformance::cases_for(subject).size(), count); });
}

}  // namespace
}  // namespace millrace::test

int main(int argc, char** argv) {
    using namespace millrace::test;
    using enum millrace::conformance::Feature;
    testing::InitGoogleTest(&argc, argv);
    add_back_end("memory", on_memory, {second_connection, deduplication, outage});
    add_back_end("three_calls", on_three_calls,
                 {limits, store, atomic_send, deduplication, inspection, renewal, isolation, rewind});
#ifdef MILLRACE_WITH_SQLITE
    add_back_end("three_calls_and_extend", on_three_calls_and_extend,
                 {limits, atomic_send, deduplication, inspection, isolation, rewind});
    add_back_end("sqlite", on_sqlite, {deduplication, outage});
#endif
#ifdef MILLRACE_WITH_POSTGRES
    add_back_end("postgres", on_postgres, {outage});
    add_back_end("pgbouncer", on_pgbouncer, {outage});
    for (const Case& each : millrace::conformance::all_cases()) {
        if (each.needs.contains(outage)) {
            add("postgres", on_proxied_postgres, each.topic, each.name, each.run);
        }
    }
#endif
    return RUN_ALL_TESTS();
}
