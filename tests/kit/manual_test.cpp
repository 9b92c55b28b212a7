// The manual's `cpp` blocks are compiled. Those of docs/adapters.md that are marked `hpp` quote the example instead.

#include <gmock/gmock.h>

#include "support/temp_dir.hpp"

namespace millrace::test {
namespace {

TEST(AdapterManual, QuotesTheExample) {
    const std::filesystem::path root = MILLRACE_SOURCE_DIR;
    const std::string page = read_file(root / "docs/adapters.md");
    const std::string example =
        read_file(root / "examples/adapter/table_queue.cpp") + read_file(root / "examples/adapter/check.cpp");
    constexpr std::string_view fence = "```hpp\n";
    int excerpts = 0;
    for (std::size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
        at += fence.size();
        const std::string excerpt = page.substr(at, page.find("```", at) - at);
        EXPECT_NE(example.find(excerpt), std::string::npos) << excerpt;
        ++excerpts;
    }
    EXPECT_GT(excerpts, 0);
}

}  // namespace
}  // namespace millrace::test
