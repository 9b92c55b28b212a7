#pragma once

#include <cstdint>
#include <millrace/adapter/url.hpp>

namespace millrace::sql {

/// The version of the stored format that this build reads and writes.
inline constexpr std::int64_t schema_version = 1;

/// The URL parameters that every database takes.
struct Settings {
    bool relaxed = false;  ///< durability=relaxed
    bool install = true;   ///< not schema=verify

    [[nodiscard]] static Settings take_from(Url& url);

    /// Whether to install the schema, given the version found; zero for none. Throws SetupError if it is unusable.
    [[nodiscard]] bool must_install(std::int64_t found) const;
};

}  // namespace millrace::sql
