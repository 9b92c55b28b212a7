// Registers each conformance case for each back end, as BACK_END/TOPIC.CASE.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <millrace/testing/conformance.hpp>
#include <optional>

#include "support/postgres.hpp"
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

#ifdef MILLRACE_WITH_SQLITE
void on_sqlite(const Check& check) {
    std::optional<TempDir> folder;
    check({.driver = sqlite_driver(),
           .fresh_url = [&] { return "sqlite:" + (folder.emplace() / "bus.db").string(); },
           .remote = false});
}
#endif

#ifdef MILLRACE_WITH_POSTGRES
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
    add_back_end("memory", on_memory, {second_connection, deduplication});
#ifdef MILLRACE_WITH_SQLITE
    add_back_end("sqlite", on_sqlite, {deduplication});
#endif
#ifdef MILLRACE_WITH_POSTGRES
    add_back_end("postgres", on_postgres);
    add_back_end("pgbouncer", on_pgbouncer);
#endif
    return RUN_ALL_TESTS();
}
