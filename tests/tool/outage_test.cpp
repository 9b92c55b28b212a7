#include "tool/tool_fixture.hpp"

#ifdef MILLRACE_WITH_POSTGRES

namespace millrace::test {
namespace {

using testing::HasSubstr;
using Outage = ToolTest;

/// One test, since a server of its own is slow to start.
TEST_F(Outage, IsRiddenOutOrReportedAndNeverTakenForAnEmptyQueue) {
    MILLRACE_REQUIRE_POSTGRES();
    const PostgresServer server;
    url_ = server.url();
    const Pipe hasty_input = Pipe::open();
    Pipe patient_input = Pipe::open();
    Process hasty_sender = start({"send", "hasty", "--timeout", "2s"}, {.in = &hasty_input.reader});
    Process patient_sender = start({"send", "patient", "--timeout", "90s"}, {.in = &patient_input.reader});
    Process hasty_receiver = start({"receive", "hasty", "--idle", "1h", "--max-outage", "200ms"});
    Process patient_receiver = start({"receive", "patient", "--count", "2"});
    expect_success(tool({"stream", "send", "p", "n/a"}, {.input = "before\n"}));
    Process hasty_reader = start({"stream", "read", "p", "n/a", "--idle", "1h", "--max-outage", "200ms"});
    Process patient_reader = start({"stream", "read", "p", "n/a", "--as", "patient"});
    ASSERT_TRUE(eventually([&] { return hasty_reader.out() + patient_reader.out() == "before\nbefore\n"; }));
    hasty_input.writer.write("before\n");
    patient_input.writer.write("before\n");
    ASSERT_TRUE(eventually([&] {
        return hasty_receiver.out() + patient_receiver.out() == "before\nbefore\n" && bodies("hasty").empty() &&
               bodies("patient").empty();
    }));

    server.kill();
    hasty_input.writer.write("during\n");
    patient_input.writer.write("during\n");
    patient_input.writer.close();
    const Outcome refused = hasty_sender.wait();
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.error, HasSubstr("1 line confirmed, resume from line 2"));
    for (const Outcome& gave_up : {hasty_receiver.wait(), hasty_reader.wait()}) {
        EXPECT_EQ(gave_up.status, 1);
        EXPECT_THAT(gave_up.error, HasSubstr("gave up after an outage of 200ms"));
    }
    expect_error(tool({"receive", "hasty", "--idle", "0s"}), 1, "onnect");

    server.start();
    expect_success(patient_sender.wait());
    expect_success(patient_receiver.wait());
    EXPECT_EQ(patient_receiver.out(), "before\nduring\n");
    expect_success(tool({"stream", "send", "p", "n/a", "--end"}, {.input = "after\n"}));
    expect_success(patient_reader.wait());
    EXPECT_EQ(patient_reader.out(), "before\nafter\n");
}

}  // namespace
}  // namespace millrace::test

#endif
