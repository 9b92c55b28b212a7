#include "console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>

#include "posix.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::atomic<bool>& status_shown() {
    static std::atomic<bool> shown{false};
    return shown;
}

}  // namespace

void print(std::string_view text) {
    if (!write_all(STDOUT_FILENO, text)) {
        throw_errno("cannot write to standard output");
    }
}

void report(std::string_view message) {
    const auto line = fmt::format("{}millrace: {}\n", status_shown().exchange(false) ? erase_line : "",
                                  printable(on_one_line(message)));
    static_cast<void>(write_all(STDERR_FILENO, line));
}

void show_status(std::string_view text) {
    status_shown() = true;
    static_cast<void>(write_all(STDERR_FILENO, fmt::format("{}{}", erase_line, text)));
}

bool output_closed() noexcept { return (wait_for_events(STDOUT_FILENO, 0, {}) & (POLLERR | POLLHUP)) != 0; }

}  // namespace millrace::tool
