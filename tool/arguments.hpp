#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <millrace/time.hpp>
#include <optional>
#include <string>
#include <vector>

namespace millrace::tool {

/// How a command declares its arguments. It keeps CLI11, which is slow to compile, out of the commands' files.
/// A name with leading dashes is an option, and any other is positional.
class Arguments {
public:
    /// Takes an argument's text. Throws UsageError if that is not acceptable.
    using Reader = std::function<void(const std::string&)>;

    virtual ~Arguments() = default;

    virtual void value(const std::string& name, const std::string& placeholder, Reader read,
                       const std::string& help) = 0;
    virtual void required(const std::string& name, std::string& target, const std::string& help) = 0;
    virtual void flag(const std::string& name, bool& target, const std::string& help) = 0;

    /// Requires a program and its arguments after `--`, and takes them untouched.
    virtual void program(std::vector<std::string>& target) = 0;

    /// Shown at the end of the command's help.
    virtual void example(const std::string& text) = 0;

    /// `target` may be a std::optional, here and below.
    template <class Target>
    void text(const std::string& name, const std::string& placeholder, Target& target, const std::string& help) {
        value(name, placeholder, [&target](const std::string& given) { target = given; }, help);
    }

    template <class Target>
    void duration(const std::string& name, Target& target, const std::string& help) {
        value(name, "DURATION", [&target](const std::string& given) { target = parse_duration(given); }, help);
    }

    /// A whole number from 1 up.
    template <std::integral Number>
    void count(const std::string& name, Number& target, const std::string& help) {
        value(name, "N", [&target](const std::string& given) { target = parse_count<Number>(given); }, help);
    }

    template <std::integral Number>
    void count(const std::string& name, std::optional<Number>& target, const std::string& help) {
        value(name, "N", [&target](const std::string& given) { target = parse_count<Number>(given); }, help);
    }

private:
    static std::uint64_t parse_count(const std::string& text, std::uint64_t most);

    template <std::integral Number>
    static Number parse_count(const std::string& text) {
        return static_cast<Number>(parse_count(text, std::numeric_limits<Number>::max()));
    }
};

}  // namespace millrace::tool
