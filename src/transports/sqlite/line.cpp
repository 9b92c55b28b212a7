#include "transports/sqlite/line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/text.hpp"

namespace millrace::sqlite {

using namespace std::chrono_literals;

Line::Line(std::string path, bool create)
    : path_{std::move(path)}, connection_{std::make_unique<Connection>(path_, create)} {}

void Line::take_turn(Instant deadline, const Work& work) {
    for (std::optional<Instant> busy_since;;) {
        if (!turnstile_.try_lock_until(deadline)) {
            throw Unavailable{fmt::format("SQLite, {}: earlier transactions took too long", detail::quoted(path_))};
        }
        std::optional<Instant> later;
        try {
            const std::lock_guard turn{turnstile_, std::adopt_lock};
            if (!connection_) {
                throw Unavailable{"the bus is closed"};
            }
            later = work(*connection_);
        } catch (const Busy&) {
            const Instant now = real_now();
            if (now >= deadline) {
                throw;
            }
            busy_since = busy_since.value_or(now);
            later = now + std::clamp<Instant::duration>((now - *busy_since) / 64, 50us, 5ms);
        }
        if (!later) {
            return;
        }
        std::this_thread::sleep_until(*later);
    }
}

void Line::close(Instant deadline) {
    if (turnstile_.try_lock_until(deadline)) {
        const std::lock_guard turn{turnstile_, std::adopt_lock};
        connection_.reset();
    }
}

}  // namespace millrace::sqlite
