// Paths that do not lead to a usable SQLite file, and odd ones that do.

#include "hazards/fixture.hpp"

namespace millrace::test::hazards {
namespace {

using SqliteFile = SqliteTest;

TEST_F(SqliteFile, ThatIsNotADatabaseIsRefusedAndLeftAlone) {
    const std::string content(5000, 'x');
    write_file(file(), content);

    EXPECT_THAT([&] { return connect(); },
                ThrowsMessage<SetupError>(AllOf(HasSubstr("bus.db"), HasSubstr("not a database"))));
    EXPECT_EQ(read_file(file()), content);
}

// Permissions do not bind root. A write version from the future makes a file read-only for everyone.
TEST_F(SqliteFile, ThatIsReadOnlyFailsWithTheCause) {
    constexpr std::size_t write_version = 18;
    std::ignore = connect().queue("jobs");
    std::string content = read_file(file());
    content.at(write_version) = 3;
    write_file(file(), content);

    const auto publish = [&] {
        const Bus bus = connect();
        bus.queue("jobs").publish("x");
    };
    EXPECT_THAT(publish, ThrowsMessage<Error>(AllOf(HasSubstr("bus.db"), HasSubstr("readonly"))));
}

TEST_F(SqliteFile, InAMissingFolderIsRefusedWithItsPath) {
    EXPECT_THAT([&] { return connect_to("sqlite:" + (folder() / "missing/bus.db").string()); },
                ThrowsMessage<SetupError>(AllOf(HasSubstr("missing/bus.db"), HasSubstr("No such file"))));
}

TEST_F(SqliteFile, ThatIsAFolderIsRefused) {
    EXPECT_THROW(std::ignore = connect_to("sqlite:" + folder().path().string()), SetupError);
}

TEST_F(SqliteFile, MayHaveSpacesInItsPathWrittenRawOrEncoded) {
    std::filesystem::create_directory(folder() / "my shop");
    const Bus raw = connect_to("sqlite:" + (folder() / "my shop/café + bar.db").string());
    const Bus encoded = connect_to("sqlite:" + (folder() / "my%20shop/caf%C3%A9%20+%20bar.db").string());
    raw.queue("jobs").publish("same file");

    EXPECT_TRUE(std::filesystem::exists(folder() / "my shop/café + bar.db"));
    EXPECT_THAT(take_all(encoded.queue("jobs")), ElementsAre("same file"));
}

}  // namespace
}  // namespace millrace::test::hazards
