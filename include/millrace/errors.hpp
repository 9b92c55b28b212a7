#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace millrace {

/// The base of every exception that Millrace throws. No message holds a password.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The call was wrong: a bad name, URL or option, or a call from where it cannot work.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The back end is reachable but not fit for use: its schema, rights or durability settings need a person.
class SetupError : public Error {
public:
    using Error::Error;
};

/// The back end could not be reached, or could not do the work, in time. Nothing changed; trying again is safe.
class Unavailable : public Error {
public:
    using Error::Error;
};

/// A write was sent and no answer came. It may have taken effect.
class OutcomeUnknown : public Error {
public:
    using Error::Error;
};

/// A message was not stored, and will not be.
class Refused : public Error {
public:
    enum class Reason : std::uint8_t {
        too_large,    ///< over PublishLimits::max_message_bytes
        unroutable,   ///< no binding of the exchange matches
        queue_full,   ///< the queue rejects when full, or stayed full for the confirm timeout
        backlog,      ///< too many publishes stayed unconfirmed for the confirm timeout
        paused,       ///< Bus::pause_publishing is in force
        closed,       ///< the bus is closed
        unavailable,  ///< the back end stayed out of reach for the confirm timeout
        back_end,     ///< the back end answered with an error
    };

    Refused(Reason reason, const std::string& message) : Error{message}, reason_{reason} {}

    [[nodiscard]] Reason reason() const noexcept { return reason_; }

private:
    Reason reason_;
};

/// A body or a stored frame is not what its reader expects.
class DecodeError : public Error {
public:
    using Error::Error;
};

}  // namespace millrace
