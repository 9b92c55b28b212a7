#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace millrace {

/// A body as raw bytes. In a received message it views the message's own memory.
using Bytes = std::span<const std::byte>;

/// Specialise this to send your own type:
///
///     template <> struct millrace::Codec<Order> {
///         static constexpr std::string_view content_type = "application/x-protobuf";
///         static std::string encode(const Order&);   // or a std::string_view into the argument
///         static Order decode(std::string_view);     // throw if the body is bad: the message is parked
///     };
template <class T>
struct Codec;

template <class T>
concept Payload = requires(const T& value, std::string_view body) {
    { Codec<T>::content_type } -> std::convertible_to<std::string_view>;
    { Codec<T>::encode(value) } -> std::convertible_to<std::string_view>;
    { Codec<T>::decode(body) } -> std::same_as<T>;
};

/// Specialise this to name a type in its messages' envelopes. A subscription to a named type passes over the rest.
///
///     template <> inline constexpr std::string_view millrace::type_name<Alarm> = "alarm";
template <class T>
inline constexpr std::string_view type_name{};

template <>
struct Codec<Bytes> {
    static constexpr std::string_view content_type = "application/octet-stream";
    static std::string_view encode(Bytes value) { return {reinterpret_cast<const char*>(value.data()), value.size()}; }
    static Bytes decode(std::string_view body) { return std::as_bytes(std::span{body}); }
};

/// Text without a copy: a received payload is valid while its message is.
template <>
struct Codec<std::string_view> {
    static constexpr std::string_view content_type = "text/plain";
    static std::string_view encode(std::string_view value) { return value; }
    static std::string_view decode(std::string_view body) { return body; }
};

template <>
struct Codec<std::string> : Codec<std::string_view> {
    static std::string decode(std::string_view body) { return std::string{body}; }
};

}  // namespace millrace
