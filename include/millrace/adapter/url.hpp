#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace {

/// A connection URL, `scheme:location?name=value&…`. Errors are UsageError, and never quote the location.
class Url {
public:
    explicit Url(std::string_view text);

    /// In lower case.
    [[nodiscard]] const std::string& scheme() const noexcept { return scheme_; }

    /// What lies between the scheme's colon and the query, as written.
    [[nodiscard]] const std::string& location() const noexcept { return location_; }

    /// The location as a file's path: percent-decoded, and without a leading `//`.
    [[nodiscard]] std::string path() const;

    /// Removes a parameter and returns its value.
    [[nodiscard]] std::optional<std::string> take(std::string_view name);

    /// Removes a parameter and returns which of `choices` it is. The first is the default.
    [[nodiscard]] std::string_view take_choice(std::string_view name, std::initializer_list<std::string_view> choices);

    /// The parameters that were not taken, decoded.
    [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& parameters() const noexcept {
        return parameters_;
    }

    /// Throws if a parameter was not taken.
    void expect_no_parameters() const;

private:
    std::string scheme_;
    std::string location_;
    std::vector<std::pair<std::string, std::string>> parameters_;
};

}  // namespace millrace
