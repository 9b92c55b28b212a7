#include "streams/probation.hpp"

#include <utility>

namespace millrace::streams {
namespace {

constexpr std::uint32_t deaths_before_probation = 2;

/// One death proves nothing: the process may have been killed from outside.
constexpr std::uint32_t charges_to_convict = 2;

/// Each costs a commit. A culprit that lies further on is met by a later probation.
constexpr std::uint32_t events_on_probation = 1000;

}  // namespace

void Probation::inherit(Cursor& cursor, bool died) noexcept {
    Cursor::Deaths& deaths = cursor.deaths;
    const std::optional<std::uint64_t> trial = std::exchange(deaths.trial, std::nullopt);
    deaths.count += died ? 1 : 0;
    if (died && trial) {
        deaths.charges = (deaths.suspect == *trial ? deaths.charges : 0) + 1;
        deaths.suspect = *trial;
    }
}

Probation::Probation(const Cursor& cursor) noexcept
    : deaths_{cursor.deaths},
      low_water_{cursor.low_water()},
      events_left_{deaths_.count >= deaths_before_probation ? events_on_probation : 0} {}

Probation::Ruling Probation::admit(std::uint64_t sequence, bool alone) noexcept {
    if (sequence == deaths_.suspect && deaths_.charges >= charges_to_convict) {
        end();
        return Ruling::convict;
    }
    trial_ = sequence;
    alone_ |= alone;
    if (!alone_) {
        return Ruling::wait;
    }
    return stored_trial_ == trial_ ? Ruling::run : Ruling::record;
}

void Probation::survived() noexcept {
    deaths_.charges = trial_ == deaths_.suspect ? 0 : deaths_.charges;
    trial_.reset();
    alone_ = false;
    if (active() && --events_left_ == 0) {
        end();
    }
}

void Probation::end() noexcept {
    deaths_ = {};
    events_left_ = 0;
    trial_.reset();
    alone_ = false;
}

void Probation::describe(Cursor& cursor) const noexcept {
    if (active() || cursor.low_water() == low_water_) {
        cursor.deaths = deaths_;
        cursor.deaths.trial = alone_ ? trial_ : std::nullopt;
    }
}

}  // namespace millrace::streams
