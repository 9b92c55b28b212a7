#pragma once

// Opt-in: sends every type that nlohmann::json can convert, and nlohmann::json itself, as JSON.

#include <millrace/codec.hpp>
#include <nlohmann/json.hpp>

namespace millrace {

template <class T>
concept JsonConvertible = requires(const T& value, const nlohmann::json& json) {
    nlohmann::json(value);
    json.template get<T>();
};

template <JsonConvertible T>
struct Codec<T> {
    static constexpr std::string_view content_type = "application/json";

    static std::string encode(const T& value) {
        if constexpr (std::same_as<T, nlohmann::json>) {
            return value.dump();
        } else {
            return nlohmann::json(value).dump();
        }
    }

    static T decode(std::string_view body) {
        if constexpr (std::same_as<T, nlohmann::json>) {
            return nlohmann::json::parse(body);
        } else {
            return nlohmann::json::parse(body).template get<T>();
        }
    }
};

}  // namespace millrace
