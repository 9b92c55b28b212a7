#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <millrace/bus.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace millrace::test {

using Words = std::vector<std::string>;
using Lines = std::vector<std::string>;

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
inline constexpr std::size_t first_line_number = 10'000'000;  ///< with it, every number has eight digits

[[nodiscard]] std::string tool_path();

/// The parameters of EachDatabase.
[[nodiscard]] Words databases();

/// Runs the real tool in a folder of its own, on a SQLite file there unless url_ is changed.
class ToolTest : public testing::Test {
protected:
    [[nodiscard]] Process start(Words words, ProcessOptions options = {}) const;
    [[nodiscard]] Outcome tool(Words words, ProcessOptions options = {}) const;

    /// Runs a shell script, in which `millrace` is the tool.
    [[nodiscard]] Outcome shell(const std::string& script) const;

    /// Sends lines to the queue `q`, and expects success.
    void send(std::string input, const Words& options = {}) const;

    // What the library sees.
    [[nodiscard]] Bus connect() const { return Bus::connect(url_); }
    [[nodiscard]] std::vector<RawMessage> messages(const std::string& queue = "q") const;
    [[nodiscard]] Lines bodies(const std::string& queue = "q") const;
    [[nodiscard]] QueueStats stats(const std::string& queue = "q") const;

    TempDir folder_;
    std::string url_ = "sqlite:" + (folder_ / "test.db").string();

private:
    [[nodiscard]] ProcessOptions in_folder(ProcessOptions options) const;
};

/// Runs a test on SQLite, and on a new database of the shared PostgreSQL server.
class EachDatabase : public ToolTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override;

private:
    std::optional<PostgresDatabase> database_;
};

/// A pseudo-terminal, for a child's output.
class Terminal {
public:
    Terminal();

    [[nodiscard]] const File* device() const noexcept { return &device_; }

    /// Reads until the screen has shown `text`, and returns all that it has shown.
    [[nodiscard]] std::string read_through(std::string_view text) const;

private:
    File screen_;
    File device_;
};

/// Returns false if the condition stays false for far longer than it could need.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// `count` distinct lines of `size` bytes before the LF, in sorted order.
[[nodiscard]] std::string numbered_lines(std::size_t count, std::size_t size = 10);

[[nodiscard]] Lines lines_of(std::string_view text);

void expect_success(const Outcome& outcome);

/// Expects the status, and on standard error just one line, which holds `cause`.
void expect_error(const Outcome& outcome, int status, const std::string& cause);

}  // namespace millrace::test
