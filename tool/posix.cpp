#include "posix.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace millrace::tool {
namespace {

/// After a failed read or write: whether to try again. Whoever shares a stream may have made it non-blocking.
bool worth_repeating(int descriptor, short events) noexcept {
    if (errno != EAGAIN) {
        return errno == EINTR;
    }
    static_cast<void>(wait_for_events(descriptor, events, std::chrono::seconds{1}));
    return true;
}

}  // namespace

void Descriptor::close() noexcept {
    if (number_ >= 0) {
        ::close(std::exchange(number_, -1));
    }
}

void throw_errno(const std::string& what) { throw std::system_error{errno, std::generic_category(), what}; }

short wait_for_events(int descriptor, short events, Duration timeout) noexcept {
    pollfd request{.fd = descriptor, .events = events, .revents = 0};
    ::poll(&request, 1, static_cast<int>(timeout.count()));
    return request.revents;
}

std::size_t read_some(int descriptor, std::span<char> buffer, std::string_view name) {
    while (true) {
        const auto size = ::read(descriptor, buffer.data(), buffer.size());
        if (size >= 0) {
            return static_cast<std::size_t>(size);
        }
        if (!worth_repeating(descriptor, POLLIN)) {
            throw_errno(std::string{"cannot read "}.append(name));
        }
    }
}

bool write_all(int descriptor, std::string_view bytes) noexcept {
    while (!bytes.empty()) {
        const auto size = ::write(descriptor, bytes.data(), bytes.size());
        if (size >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(size));
        } else if (!worth_repeating(descriptor, POLLOUT)) {
            return false;
        }
    }
    return true;
}

}  // namespace millrace::tool
