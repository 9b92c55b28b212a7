#pragma once

// Lets every Protobuf message be a payload. Copy this file into your project.

#include <google/protobuf/message_lite.h>

#include <concepts>
#include <millrace/codec.hpp>
#include <millrace/errors.hpp>
#include <string>
#include <string_view>

template <std::derived_from<google::protobuf::MessageLite> T>
struct millrace::Codec<T> {
    static constexpr std::string_view content_type = "application/x-protobuf";

    static std::string encode(const T& value) {
        std::string body;
        if (!value.IsInitialized() || !value.SerializeToString(&body)) {
            throw UsageError{"cannot serialize this " + std::string{value.GetTypeName()}};
        }
        return body;
    }

    static T decode(std::string_view body) {
        T value;
        if (!value.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
            throw DecodeError{"the body is not a " + std::string{value.GetTypeName()}};
        }
        return value;
    }
};
