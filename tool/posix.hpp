#pragma once

#include <millrace/time.hpp>
#include <span>
#include <string>
#include <string_view>

namespace millrace::tool {

/// Owns a file descriptor. A negative one stands for none.
class Descriptor {
public:
    explicit Descriptor(int number) noexcept : number_{number} {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(); }

    [[nodiscard]] int get() const noexcept { return number_; }
    void close() noexcept;

private:
    int number_;
};

/// Throws std::system_error for errno, with the message "`what`: cause".
[[noreturn]] void throw_errno(const std::string& what);

/// Waits for poll(2) events, and returns those that came: none after the timeout or a signal.
[[nodiscard]] short wait_for_events(int descriptor, short events, Duration timeout) noexcept;

/// Waits for some bytes, and returns how many it read: none at the end. An error's message calls the file `name`.
[[nodiscard]] std::size_t read_some(int descriptor, std::span<char> buffer, std::string_view name);

/// Returns false, with errno set, if a write failed.
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes) noexcept;

}  // namespace millrace::tool
