#include "transports/postgres/listener.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "core/backoff.hpp"

namespace millrace::postgres {
namespace {

using namespace std::chrono_literals;

constexpr Duration heartbeat = 10s;
constexpr Duration answer_timeout = 3s;

/// The server's limit is 8,000 bytes.
constexpr std::size_t payload_bytes = 7000;

Instant answer_deadline() { return std::chrono::steady_clock::now() + answer_timeout; }

}  // namespace

std::vector<std::string> encode_announcements(std::uint64_t sender, std::span<const log::Announcement> changes) {
    std::vector<std::string> payloads;
    for (const log::Announcement& change : changes) {
        if (payloads.empty() || payloads.back().size() > payload_bytes) {
            payloads.push_back(std::to_string(sender));
        }
        payloads.back() += fmt::format(" {} {}", change.log, unsigned{change.change});
    }
    return payloads;
}

Listener::Listener(Address address, std::uint64_t self, std::function<void(log::Announcement)> heard)
    : address_{std::move(address)}, self_{self}, heard_{std::move(heard)}, stop_event_{eventfd(0, EFD_CLOEXEC)} {
    if (stop_event_ < 0) {
        throw Unavailable{"the process is out of file descriptors"};
    }
    thread_ = std::thread{[this] { run(); }};
}

Listener::~Listener() {
    eventfd_write(stop_event_, 1);
    thread_.join();
    close(stop_event_);
}

void Listener::run() {
    pthread_setname_np(pthread_self(), "millrace-listen");
    for (detail::Backoff backoff = detail::reconnect_backoff;;) {
        try {
            listen();
            return;
        } catch (const Error&) {
            if (listening_.exchange(false)) {
                backoff.reset();
                heard_({.log = 0, .change = log::any_change});
            }
        }
        if (wait(-1, backoff.next()) == Event::stop) {
            return;
        }
    }
}

void Listener::listen() {
    Connection connection{address_, false, answer_deadline()};
    connection.execute("LISTEN millrace");
    listening_ = true;
    heard_({.log = 0, .change = log::any_change});
    while (true) {
        for (const std::string& payload : connection.take_notifications()) {
            pass_on(payload);
        }
        const Event event = wait(connection.socket(), heartbeat);
        if (event == Event::stop) {
            return;
        }
        if (event == Event::silence) {
            connection.lend(false, answer_deadline());
            connection.execute("");
        } else if (!connection.usable()) {
            throw Unavailable{"the listening connection was lost"};
        }
    }
}

void Listener::pass_on(std::string_view payload) const {
    std::istringstream in{std::string{payload}};
    in.imbue(std::locale::classic());
    std::uint64_t sender = 0;
    log::LogId id = 0;
    unsigned change = 0;
    for (in >> sender; sender != self_ && in >> id >> change;) {
        heard_({id, static_cast<log::Change>(change)});
    }
}

Listener::Event Listener::wait(int socket, Duration timeout) const {
    std::array<pollfd, 2> events{{{stop_event_, POLLIN, 0}, {socket, POLLIN, 0}}};
    const int count = poll(events.data(), events.size(), static_cast<int>(timeout.count()));
    if (events[0].revents != 0) {
        return Event::stop;
    }
    return count == 0 ? Event::silence : Event::readable;
}

}  // namespace millrace::postgres
