#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "transports/sqlite/connection.hpp"
#include "transports/sqlite/turnstile.hpp"

namespace millrace::sqlite {

/// A connection that threads take in turn.
class Line {
public:
    /// May name a time at which to be run again.
    using Work = std::function<std::optional<Instant>(Connection&)>;

    Line(std::string path, bool create);

    /// Runs `work` in this thread's turn, again and again while the file is locked.
    void take_turn(Instant deadline, const Work& work);

    void close(Instant deadline);

private:
    std::string path_;
    Turnstile turnstile_;
    std::unique_ptr<Connection> connection_;
};

/// Locks are waited for in real time, whatever clock the bus has.
[[nodiscard]] inline Instant real_now() { return std::chrono::steady_clock::now(); }

}  // namespace millrace::sqlite
