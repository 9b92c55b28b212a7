#include <fmt/format.h>

#include <map>
#include <millrace/adapter/driver.hpp>
#include <millrace/errors.hpp>
#include <mutex>

namespace millrace {
namespace {

struct Registry {
    std::mutex mutex;
    std::map<std::string, Driver, std::less<>> drivers;
};

Registry& registry() {
    static Registry instance;
    return instance;
}

}  // namespace

void register_scheme(std::string_view scheme, const Driver& driver) {
    const std::string name = Url{fmt::format("{}:", scheme)}.scheme();
    if (name.size() != scheme.size() || driver.open == nullptr) {
        throw UsageError{"register_scheme needs a scheme with no colon, and a driver that can open"};
    }
    const std::lock_guard lock{registry().mutex};
    if (registry().drivers.emplace(name, driver).first->second.open != driver.open) {
        throw UsageError{fmt::format("another driver has the scheme {}:", name)};
    }
}

Driver driver_for(const Url& url) {
    const std::lock_guard lock{registry().mutex};
    if (const auto found = registry().drivers.find(url.scheme()); found != registry().drivers.end()) {
        return found->second;
    }
    std::vector<std::string_view> schemes;
    for (const auto& entry : registry().drivers) {
        schemes.push_back(entry.first);
    }
    throw UsageError{
        fmt::format("there is no back end for {}: URLs; this program has {}", url.scheme(), fmt::join(schemes, ", "))};
}

}  // namespace millrace
