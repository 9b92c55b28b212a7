#include "line_writer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <thread>

#include "posix.hpp"
#include "signals.hpp"

namespace millrace::tool {
namespace {

/// A record lock belongs to a process, so it works between those that inherited one descriptor, and on pipes too.
/// Returns false only if another process holds it: where locks do not work, writing goes on without.
bool try_lock_output(short type) {
    struct flock lock{};
    lock.l_type = type;
    return ::fcntl(STDOUT_FILENO, F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

/// What a pipe's reader left behind when it went.
std::size_t unread_bytes() {
    int size = 0;
    return ::ioctl(STDOUT_FILENO, FIONREAD, &size) == 0 ? static_cast<std::size_t>(size) : 0;
}

/// Takes back the bytes last written to a file, unless others have followed them.
void unwrite(std::size_t size) {
    struct stat status{};
    const off_t end = ::lseek(STDOUT_FILENO, 0, SEEK_CUR);
    const off_t new_end = end - static_cast<off_t>(size);
    if (::fstat(STDOUT_FILENO, &status) == 0 && status.st_size == end && ::ftruncate(STDOUT_FILENO, new_end) == 0) {
        ::lseek(STDOUT_FILENO, new_end, SEEK_SET);
    }
}

}  // namespace

LineWriter::LineWriter() {
    struct stat status{};
    if (::fstat(STDOUT_FILENO, &status) == 0) {
        is_file_ = S_ISREG(status.st_mode);
        is_pipe_ = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    }
}

LineWriter::Result LineWriter::flush(const GiveUp& give_up) {
    const bool takes_turns = is_file_ || is_pipe_;
    bool our_turn = !takes_turns || try_lock_output(F_WRLCK);
    while (!our_turn && !give_up(false)) {
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
        our_turn = try_lock_output(F_WRLCK);
    }
    const Result result = our_turn ? write(give_up) : Result{};
    if (takes_turns) {
        try_lock_output(F_UNLCK);
    }
    bytes_.clear();
    line_ends_.clear();
    return result;
}

LineWriter::Result LineWriter::write(const GiveUp& give_up) const {
    std::size_t written = 0;
    while (written < bytes_.size()) {
        if (!is_file_ && wait_for_events(STDOUT_FILENO, POLLOUT, poll_interval) == 0) {
            if (give_up(whole_line_bytes_within(written) != written)) {
                break;
            }
            continue;
        }
        const auto size = ::write(STDOUT_FILENO, bytes_.data() + written, next_write_size(written));
        if (size >= 0) {
            written += static_cast<std::size_t>(size);
        } else if (errno != EINTR && errno != EAGAIN) {
            return after_failure(written, {errno, std::generic_category()});
        }
    }
    return {.lines = lines_within(written)};
}

LineWriter::Result LineWriter::after_failure(std::size_t written, std::error_code error) const {
    if (is_pipe_) {
        written -= std::min(written, unread_bytes());
    } else if (is_file_ && whole_line_bytes_within(written) != written) {
        unwrite(written - whole_line_bytes_within(written));
    }
    return {.lines = lines_within(written), .error = error};
}

/// A pipe that is ready takes PIPE_BUF bytes in one piece and without blocking.
std::size_t LineWriter::next_write_size(std::size_t written) const {
    if (is_file_) {
        return bytes_.size() - written;
    }
    const std::size_t end = whole_line_bytes_within(written + PIPE_BUF);
    return end > written ? end - written : PIPE_BUF;
}

std::size_t LineWriter::lines_within(std::size_t size) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(line_ends_, size) - line_ends_.begin());
}

std::size_t LineWriter::whole_line_bytes_within(std::size_t size) const {
    const std::size_t lines = lines_within(size);
    return lines == 0 ? 0 : line_ends_[lines - 1];
}

}  // namespace millrace::tool
