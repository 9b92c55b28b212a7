#pragma once

#include <map>
#include <string>
#include <string_view>

namespace millrace::sql {

/// Repeats the lines between `-- repeat N` and `-- end repeat` N times, with `{n}` counting from zero.
[[nodiscard]] std::string expand(std::string_view text);

/// A file of statements, each under a line `-- name: NAME`.
class Script {
public:
    explicit Script(std::string_view text);

    [[nodiscard]] const std::string& operator[](std::string_view name) const;

private:
    std::map<std::string, std::string, std::less<>> statements_;
};

}  // namespace millrace::sql
