// Registers the back ends that were built.

#include <fmt/core.h>

#include <millrace/adapter/driver.hpp>
#include <millrace/bus.hpp>
#include <millrace/errors.hpp>

namespace millrace {
namespace {

Driver built_or_registered(const Url& url) {
    register_scheme("memory", memory_driver());
#ifdef MILLRACE_WITH_SQLITE
    register_scheme("sqlite", sqlite_driver());
#endif
#ifdef MILLRACE_WITH_POSTGRES
    register_scheme("postgres", postgres_driver());
    register_scheme("postgresql", postgres_driver());
#endif
    return driver_for(url);
}

}  // namespace

Bus Bus::connect(std::string_view url, const BusOptions& options) {
    return connect(built_or_registered(Url{url}), url, options);
}

std::string Bus::schema(std::string_view url) {
    const Url parsed{url};
    const Driver driver = built_or_registered(parsed);
    if (driver.schema == nullptr) {
        throw UsageError{fmt::format("the {} back end has no schema", parsed.scheme())};
    }
    return driver.schema();
}

}  // namespace millrace
