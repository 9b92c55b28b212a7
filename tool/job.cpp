#include "job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "posix.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

constexpr std::size_t tail_bytes = 1024;

/// Copies a job's standard error to this process's, and remembers how it ended.
class ErrorRelay {
public:
    explicit ErrorRelay(int pipe) noexcept : pipe_{pipe} {}

    /// Negative once the pipe has ended.
    [[nodiscard]] int descriptor() const noexcept { return pipe_.get(); }

    /// Copies what is in the pipe now and no more, since a process left in the background may never close it.
    void copy_available() {
        const bool ended = (wait_for_events(pipe_.get(), POLLIN, {}) & POLLHUP) != 0;
        int size = 0;
        if (::ioctl(pipe_.get(), FIONREAD, &size) == 0 && size > 0) {
            std::string bytes(static_cast<std::size_t>(size), '\0');
            bytes.resize(read_some(pipe_.get(), bytes, "a job's standard error"));
            static_cast<void>(write_all(STDERR_FILENO, bytes));
            tail_ += bytes;
            tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_bytes));
        }
        if (ended) {
            pipe_.close();
        }
    }

    [[nodiscard]] std::string tail() const {
        std::string_view text = tail_;
        while (!text.empty() && (static_cast<unsigned char>(text.front()) & 0xC0U) == 0x80U) {
            text.remove_prefix(1);  // The rest of a character that was cut in two.
        }
        return valid_utf8(trimmed(text));
    }

private:
    Descriptor pipe_;
    std::string tail_;
};

/// Leaves the child unreaped, so that no other process can yet get the number of its group.
bool has_exited(pid_t pid) {
    siginfo_t info{};
    return ::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

JobResult supervise(pid_t pid, ErrorRelay& relay, const std::function<bool()>& cancel) {
    // Where the kernel has no such descriptor, the exit is noticed at the next poll.
    const Descriptor exit_event{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
    std::optional<Instant> kill_at;
    while (!has_exited(pid)) {
        const Instant now = std::chrono::steady_clock::now();
        if (!kill_at && cancel()) {
            ::kill(-pid, SIGTERM);
            kill_at = now + kill_delay;
        } else if (kill_at && now >= *kill_at) {
            ::kill(-pid, SIGKILL);
        }
        std::array<pollfd, 2> events{{{relay.descriptor(), POLLIN, 0}, {exit_event.get(), POLLIN, 0}}};
        ::poll(events.data(), events.size(), static_cast<int>(poll_interval.count()));
        relay.copy_available();
    }
    relay.copy_available();
    if (kill_at) {
        ::kill(-pid, SIGKILL);
    }
    int status = 0;
    if (::waitpid(pid, &status, 0) != pid) {
        throw_errno("cannot learn how a job ended");
    }
    return {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            .cancelled = kill_at.has_value(),
            .error_tail = relay.tail()};
}

}  // namespace

std::string JobResult::ending() const {
    if (signal == 0) {
        return fmt::format("exit status {}", exit_status);
    }
    const char* name = ::sigabbrev_np(signal);
    return name != nullptr ? fmt::format("killed by SIG{}", name) : fmt::format("killed by signal {}", signal);
}

JobResult run_job(const std::vector<std::string>& command, const Environment& environment, std::string_view input,
                  const std::function<bool()>& cancel) {
    // Unlike a pipe, a file in memory cannot deadlock, whether the job reads it late or never.
    Descriptor body{::memfd_create("millrace-body", MFD_CLOEXEC)};
    std::array<int, 2> pipe{};
    if (body.get() < 0 || !write_all(body.get(), input) || ::lseek(body.get(), 0, SEEK_SET) != 0 ||
        ::pipe2(pipe.data(), O_CLOEXEC) != 0) {
        throw_errno("cannot start " + command.front());
    }
    ErrorRelay relay{pipe[0]};
    Descriptor error{pipe[1]};
    const pid_t pid = spawn(command, environment, body.get(), error.get());
    body.close();
    error.close();
    return supervise(pid, relay, cancel);
}

}  // namespace millrace::tool
