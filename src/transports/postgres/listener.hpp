#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "transports/log/storage.hpp"
#include "transports/postgres/connection.hpp"

namespace millrace::postgres {

/// The payloads of the notifications that tell of these changes. `sender` lets a process pass over its own.
[[nodiscard]] std::vector<std::string> encode_announcements(std::uint64_t sender,
                                                            std::span<const log::Announcement> changes);

/// A thread and a connection that wait for notifications. It tests the connection when that is silent, replaces
/// it when it is dead, and then reports that anything may have changed.
class Listener {
public:
    Listener(Address address, std::uint64_t self, std::function<void(log::Announcement)> heard);
    ~Listener();
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;

    [[nodiscard]] bool listening() const noexcept { return listening_; }

private:
    enum class Event : std::uint8_t { readable, silence, stop };

    void run();
    void listen();
    void pass_on(std::string_view payload) const;
    [[nodiscard]] Event wait(int socket, Duration timeout) const;

    Address address_;
    std::uint64_t self_;
    std::function<void(log::Announcement)> heard_;
    int stop_event_;
    std::atomic<bool> listening_{false};
    std::thread thread_;
};

}  // namespace millrace::postgres
