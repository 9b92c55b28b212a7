#include "streams/cursor.hpp"

#include <algorithm>

#include "core/wire.hpp"

namespace millrace::streams {

std::uint64_t Cursor::low_water() const noexcept {
    std::uint64_t lowest = seen;
    for (const Held& each : held) {
        lowest = std::min(lowest, each.from);
    }
    return lowest;
}

std::string Cursor::encode() const {
    std::string stored;
    detail::Writer out{stored};
    out.fixed(owner).number(seen).signed_number(stamp.time_since_epoch().count()).number(held.size());
    for (const Held& each : held) {
        out.text(each.key).number(each.from).number(each.failures).number(each.halted ? 1 : 0).text(each.reason);
    }
    out.number(deaths.count).number(deaths.trial ? *deaths.trial + 1 : 0).number(deaths.suspect).number(deaths.charges);
    return stored;
}

Cursor Cursor::decode(std::string_view stored) {
    detail::Reader in{stored};
    Cursor cursor{in.fixed(), in.number(), Timestamp{Duration{in.signed_number()}}};
    cursor.held.resize(in.count());
    for (Held& each : cursor.held) {
        each = {std::string{in.text()}, in.number(), static_cast<std::uint32_t>(in.number()), in.number() != 0,
                std::string{in.text()}};
    }
    cursor.deaths.count = static_cast<std::uint32_t>(in.number());
    if (const std::uint64_t after_trial = in.number(); after_trial > 0) {
        cursor.deaths.trial = after_trial - 1;
    }
    cursor.deaths.suspect = in.number();
    cursor.deaths.charges = static_cast<std::uint32_t>(in.number());
    return cursor;
}

std::uint64_t Cursor::owner_in(std::string_view stored) { return stored.empty() ? 0 : detail::Reader{stored}.fixed(); }

}  // namespace millrace::streams
