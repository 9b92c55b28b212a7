#include "signals.hpp"

#include <atomic>
#include <csignal>

namespace millrace::tool {
namespace {

/// timeout(1) and some supervisors signal a process and then its group. That is one request, not two.
constexpr Duration echo_window{200};

std::atomic<int> received{0};
std::atomic<int> tolerated{1};
std::atomic<Instant> last_received{Instant::min()};

void set_action(int number, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
}

void on_interruption(int number) {
    const Instant now = std::chrono::steady_clock::now();
    if (last_received.exchange(now) > now - echo_window) {
        return;
    }
    if (++received > tolerated) {
        set_action(number, SIG_DFL);
        static_cast<void>(std::raise(number));
    }
}

bool ignored(int number) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    return action.sa_handler == SIG_IGN;
}

}  // namespace

void catch_interruptions(int fatal_after) {
    tolerated = fatal_after;
    set_action(SIGINT, on_interruption);
    set_action(SIGTERM, on_interruption);
    if (!ignored(SIGHUP)) {  // as under nohup
        set_action(SIGHUP, on_interruption);
    }
    set_action(SIGPIPE, SIG_IGN);
    set_action(SIGXFSZ, SIG_IGN);
}

int interruptions() noexcept { return received.load(std::memory_order_relaxed); }

}  // namespace millrace::tool
