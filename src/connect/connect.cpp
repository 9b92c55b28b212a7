// Chooses among the back ends that were built, by the URL's scheme.

#include <fmt/core.h>

#include <array>
#include <millrace/adapter/driver.hpp>
#include <millrace/bus.hpp>
#include <millrace/errors.hpp>

namespace millrace {
namespace {

struct Known {
    std::string_view scheme;
    Driver (*driver)();
};

constexpr std::array known_schemes{
    Known{"memory", memory_driver},
#ifdef MILLRACE_WITH_SQLITE
    Known{"sqlite", sqlite_driver},
#endif
#ifdef MILLRACE_WITH_POSTGRES
    Known{"postgres", postgres_driver},
    Known{"postgresql", postgres_driver},
#endif
};

Driver driver_for(const Url& url) {
    std::string schemes;
    for (const Known& known : known_schemes) {
        if (known.scheme == url.scheme()) {
            return known.driver();
        }
        schemes += fmt::format("{}{}", schemes.empty() ? "" : ", ", known.scheme);
    }
    throw UsageError{fmt::format("there is no back end for {}: URLs; this build has {}", url.scheme(), schemes)};
}

}  // namespace

Bus Bus::connect(std::string_view url, const BusOptions& options) {
    return connect(driver_for(Url{url}), url, options);
}

std::string Bus::schema(std::string_view url) {
    const Url parsed{url};
    const Driver driver = driver_for(parsed);
    if (driver.schema == nullptr) {
        throw UsageError{fmt::format("the {} back end has no schema", parsed.scheme())};
    }
    return driver.schema();
}

}  // namespace millrace
