#include "tool/tool_fixture.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>
#include <thread>

namespace millrace::test {
namespace {

std::string device_of(const File& screen) {
    std::array<char, 64> name{};
    if (::unlockpt(screen.descriptor()) != 0 || ::ptsname_r(screen.descriptor(), name.data(), name.size()) != 0) {
        throw std::runtime_error{"cannot open a pseudo-terminal"};
    }
    return name.data();
}

}  // namespace

Words databases() {
#ifdef MILLRACE_WITH_POSTGRES
    return {"sqlite", "postgres"};
#else
    return {"sqlite"};
#endif
}

std::string tool_path() { return MILLRACE_TOOL; }

ProcessOptions ToolTest::in_folder(ProcessOptions options) const {
    options.environment.try_emplace("MILLRACE_URL", url_);
    options.directory = folder_.path();
    return options;
}

Process ToolTest::start(Words words, ProcessOptions options) const {
    words.insert(words.begin(), tool_path());
    return Process{std::move(words), in_folder(std::move(options))};
}

Outcome ToolTest::tool(Words words, ProcessOptions options) const {
    return start(std::move(words), std::move(options)).wait();
}

Outcome ToolTest::shell(const std::string& script) const {
    return run({"bash", "-c", R"(millrace() { "$0" "$@"; }; )" + script, tool_path()}, in_folder({}));
}

void ToolTest::send(std::string input, const Words& options) const {
    Words words{"send", "q"};
    words.insert(words.end(), options.begin(), options.end());
    expect_success(tool(words, {.input = std::move(input)}));
}

std::vector<RawMessage> ToolTest::messages(const std::string& queue) const {
    return connect().queue(queue).peek(1'000'000);
}

Lines ToolTest::bodies(const std::string& queue) const {
    Lines found;
    for (const RawMessage& message : messages(queue)) {
        found.emplace_back(message.body());
    }
    return found;
}

QueueStats ToolTest::stats(const std::string& queue) const { return connect().stats(queue).value_or(QueueStats{}); }

void EachDatabase::SetUp() {
    if (GetParam() == "postgres") {
        MILLRACE_REQUIRE_POSTGRES();
        url_ = database_.emplace().url();
    }
}

INSTANTIATE_TEST_SUITE_P(Tool, EachDatabase, testing::ValuesIn(databases()),
                         [](const auto& each) { return each.param; });

Terminal::Terminal() : screen_{"/dev/ptmx", O_RDWR | O_NOCTTY}, device_{device_of(screen_), O_RDWR | O_NOCTTY} {}

std::string Terminal::read_through(std::string_view text) const {
    std::string shown;
    while (!shown.ends_with(text)) {
        shown += screen_.read(1);
    }
    return shown;
}

bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
    return true;
}

std::string numbered_lines(std::size_t count, std::size_t size) {
    std::string text;
    for (std::size_t number = 0; number < count; ++number) {
        text.append(std::to_string(first_line_number + number)).append(size - 8, static_cast<char>('a' + number % 26));
        text.push_back('\n');
    }
    return text;
}

Lines lines_of(std::string_view text) {
    Lines lines;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find('\n'), text.size());
        lines.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return lines;
}

void expect_success(const Outcome& outcome) { EXPECT_EQ(outcome.status, 0) << outcome.error; }

void expect_error(const Outcome& outcome, int status, const std::string& cause) {
    EXPECT_EQ(outcome.status, status) << outcome.error;
    EXPECT_THAT(lines_of(outcome.error),
                testing::ElementsAre(testing::AllOf(testing::StartsWith("millrace: "), testing::HasSubstr(cause))));
}

}  // namespace millrace::test
