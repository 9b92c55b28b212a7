#include "transports/sql/settings.hpp"

#include <fmt/core.h>

#include <millrace/errors.hpp>

namespace millrace::sql {

Settings Settings::take_from(Url& url) {
    return {.relaxed = url.take_choice("durability", {"full", "relaxed"}) == "relaxed",
            .install = url.take_choice("schema", {"install", "verify"}) == "install"};
}

bool Settings::must_install(std::int64_t found) const {
    if (found > schema_version) {
        throw SetupError{
            fmt::format("the database has version {} of the Millrace schema, which is newer than this "
                        "program's version {}: upgrade the program",
                        found, schema_version)};
    }
    if (found == 0 && !install) {
        throw SetupError{
            "the database has no Millrace schema, and schema=verify forbids installing it: "
            "run the SQL that `millrace schema` prints"};
    }
    return found == 0;
}

}  // namespace millrace::sql
