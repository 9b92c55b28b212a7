#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "support/process.hpp"

namespace millrace::test {

/// Forwards a loopback port of its own to another, and plays a faulty network on request.
class TcpProxy {
public:
    enum class Fault : std::uint8_t {
        drop_reply,     ///< the server gets the request, and the connection is cut in place of its reply
        delay_request,  ///< the client is cut off, and the server gets the request on deliver_delayed()
        freeze,         ///< the server gets the request, and then the connection falls silent
    };

    explicit TcpProxy(std::uint16_t target_port);

    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

    /// Applies `fault` once, to the next request that holds `marker`.
    void inject(Fault fault, std::string marker);

    /// Whether the last injected fault has happened.
    [[nodiscard]] bool struck() const;

    void deliver_delayed();

    /// How many of the server's replies were thrown away by drop_reply, or after deliver_delayed().
    [[nodiscard]] std::size_t dropped_replies() const;

    /// Leaves half-open every connection whose client has sent `marker`: nothing passes, and nobody is told.
    void silence(std::string_view marker);

    /// How many connections that still work have sent `marker`.
    [[nodiscard]] std::size_t connections_that_sent(std::string_view marker) const;

    /// Cuts every connection, and each new one until restore().
    void cut();
    void restore();

private:
    enum class State : std::uint8_t { open, dropping_reply, delayed, silent, closed };

    struct Link {
        File client;
        File server;
        State state = State::open;
        std::string sent{};
        std::string delayed{};
    };

    void serve(const std::stop_token& stop);
    void accept_client();
    void pass_request(Link& link);
    void pass_reply(Link& link);

    std::uint16_t target_port_;
    File listener_;
    std::uint16_t port_;
    mutable std::mutex mutex_;
    std::list<Link> links_;
    std::optional<Fault> fault_;
    std::string marker_;
    std::size_t dropped_replies_ = 0;
    bool cut_ = false;
    std::jthread thread_;
};

}  // namespace millrace::test
