#pragma once

// The suite's checks. Each throws a Failure, so call them on the case's own thread and never in a handler.

#include <functional>
#include <millrace/envelope.hpp>
#include <millrace/errors.hpp>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace::conformance {

using Where = std::source_location;

/// How long to wait for what must happen. Only a failing case ever waits this long.
inline Duration patience = std::chrono::seconds{30};

[[noreturn]] void fail(std::string_view why, Where where = Where::current());

[[nodiscard]] std::string show(std::string_view text);
[[nodiscard]] std::string show(const std::vector<std::string>& texts);
[[nodiscard]] std::string show(const Headers& headers);
[[nodiscard]] std::string show(const Context& context);
[[nodiscard]] std::string show(const Envelope& envelope);
[[nodiscard]] std::string show(Timestamp time);

template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
[[nodiscard]] std::string show(Number number) {
    return std::to_string(static_cast<std::conditional_t<std::is_enum_v<Number>, int, Number>>(number));
}

/// `claim` says what should be so.
void expect(bool holds, std::string_view claim, Where where = Where::current());

template <class T>
void expect_equal(const T& actual, const std::type_identity_t<T>& expected, Where where = Where::current()) {
    if (actual != expected) {
        fail("expected " + show(expected) + ", but got " + show(actual), where);
    }
}

template <class T>
void expect_at_least(const T& actual, const std::type_identity_t<T>& least, Where where = Where::current()) {
    if (actual < least) {
        fail("expected at least " + show(least) + ", but got " + show(actual), where);
    }
}

void expect_contains(std::string_view text, std::string_view part, Where where = Where::current());
void expect_refused(Refused::Reason reason, const std::function<void()>& call, Where where = Where::current());
void expect_usage_error(const std::function<void()>& call, Where where = Where::current());

/// Asks until `holds()`.
void eventually(std::string_view claim, const std::function<bool()>& holds, Where where = Where::current());

}  // namespace millrace::conformance
