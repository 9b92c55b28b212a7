#include "support/tcp_proxy.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

namespace millrace::test {
namespace {

/// How soon a change of state made by another thread is noticed.
constexpr int poll_ms = 5;

sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

File open_socket() {
    File file{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const int on = 1;
    setsockopt(file.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return file;
}

std::uint16_t listen_on_free_port(const File& listener) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener.descriptor(), generic, size) != 0 || listen(listener.descriptor(), SOMAXCONN) != 0 ||
        getsockname(listener.descriptor(), generic, &size) != 0) {
        throw std::system_error{errno, std::generic_category(), "the proxy cannot listen"};
    }
    return ntohs(address.sin_port);
}

/// What has arrived, which may be empty; nothing once the peer has gone.
std::optional<std::string> receive(const File& from) {
    std::array<char, 65536> buffer;
    const ssize_t size = recv(from.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        return std::nullopt;
    }
    return std::string{buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

/// A peer that has gone is found out by the next receive().
void forward(const File& to, std::string_view bytes) {
    send(to.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

TcpProxy::TcpProxy(std::uint16_t target_port)
    : target_port_{target_port},
      listener_{open_socket()},
      port_{listen_on_free_port(listener_)},
      thread_{[this](const std::stop_token& stop) { serve(stop); }} {}

void TcpProxy::inject(Fault fault, std::string marker) {
    const std::lock_guard lock{mutex_};
    fault_ = fault;
    marker_ = std::move(marker);
}

bool TcpProxy::struck() const {
    const std::lock_guard lock{mutex_};
    return !fault_;
}

void TcpProxy::deliver_delayed() {
    const std::lock_guard lock{mutex_};
    for (Link& link : links_) {
        if (link.state == State::delayed) {
            forward(link.server, link.delayed);
            link.state = State::dropping_reply;
        }
    }
}

std::size_t TcpProxy::dropped_replies() const {
    const std::lock_guard lock{mutex_};
    return dropped_replies_;
}

void TcpProxy::silence(std::string_view marker) {
    const std::lock_guard lock{mutex_};
    for (Link& link : links_) {
        if (link.state == State::open && link.sent.find(marker) != std::string::npos) {
            link.state = State::silent;
        }
    }
}

std::size_t TcpProxy::connections_that_sent(std::string_view marker) const {
    const std::lock_guard lock{mutex_};
    return static_cast<std::size_t>(std::ranges::count_if(links_, [marker](const Link& link) {
        return link.state == State::open && link.sent.find(marker) != std::string::npos;
    }));
}

void TcpProxy::cut() {
    const std::lock_guard lock{mutex_};
    cut_ = true;
    for (Link& link : links_) {
        link.state = State::closed;
    }
}

void TcpProxy::restore() {
    const std::lock_guard lock{mutex_};
    cut_ = false;
}

void TcpProxy::serve(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        std::vector<pollfd> watched{{listener_.descriptor(), POLLIN, 0}};
        std::unique_lock lock{mutex_};
        for (Link& link : links_) {
            if (link.state == State::open) {
                watched.push_back({link.client.descriptor(), POLLIN, 0});
                pass_request(link);
            }
            if (link.state == State::open || link.state == State::dropping_reply) {
                watched.push_back({link.server.descriptor(), POLLIN, 0});
                pass_reply(link);
            }
        }
        links_.remove_if([](const Link& link) { return link.state == State::closed; });
        lock.unlock();
        if (poll(watched.data(), watched.size(), poll_ms) > 0 && watched.front().revents != 0) {
            accept_client();
        }
    }
}

void TcpProxy::accept_client() {
    Link link{File{accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)}, open_socket()};
    const sockaddr_in target = loopback(target_port_);
    const std::lock_guard lock{mutex_};
    if (!cut_ && connect(link.server.descriptor(), reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0) {
        links_.push_back(std::move(link));
    }
}

void TcpProxy::pass_request(Link& link) {
    const std::optional<std::string> request = receive(link.client);
    if (!request) {
        link.state = State::closed;
        return;
    }
    link.sent += *request;
    if (!fault_ || request->find(marker_) == std::string::npos) {
        forward(link.server, *request);
        return;
    }
    if (fault_ == Fault::delay_request) {
        link.delayed = *request;
        link.client.close();
        link.state = State::delayed;
    } else {
        forward(link.server, *request);
        link.state = fault_ == Fault::freeze ? State::silent : State::dropping_reply;
    }
    fault_.reset();
}

void TcpProxy::pass_reply(Link& link) {
    const std::optional<std::string> reply = receive(link.server);
    if (!reply) {
        link.state = State::closed;
    } else if (link.state == State::open) {
        forward(link.client, *reply);
    } else if (!reply->empty()) {
        ++dropped_replies_;
        link.state = State::closed;
    }
}

}  // namespace millrace::test
