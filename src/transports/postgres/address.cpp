#include "transports/postgres/address.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <memory>
#include <millrace/errors.hpp>

#include "core/text.hpp"

namespace millrace::postgres {
namespace {

// libpq's own messages quote the URL, and a password with a raw `/`, `?` or `@` ends up in its other parts.
[[noreturn]] void malformed() {
    throw UsageError{
        "the PostgreSQL URL is malformed: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any / ? @ or % in the password"};
}

}  // namespace

void expect_whole_password(const Url& url) {
    for (const auto& [name, value] : url.parameters()) {
        const bool may_hold_at = url.location().find('@') != std::string::npos || name == "user" || name == "password";
        if (name.find('@') != std::string::npos || (!may_hold_at && value.find('@') != std::string::npos)) {
            malformed();
        }
    }
}

Address address_of(const Url& url) {
    const std::string& location = url.location();
    const std::size_t at = location.find('@');
    if (!location.starts_with("//") || at != location.rfind('@') ||
        (at != std::string::npos && location.find('/', 2) < at)) {
        malformed();
    }
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
        PQconninfoParse(("postgresql:" + location).c_str(), nullptr), PQconninfoFree};
    if (!options) {
        malformed();
    }
    Address address{{"fallback_application_name", "millrace"},
                    {"target_session_attrs", "read-write"},
                    {"keepalives_idle", "30"},
                    {"keepalives_interval", "10"},
                    {"keepalives_count", "3"}};
    std::vector<std::string_view> keywords;
    for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
        keywords.emplace_back(option->keyword);
        if (option->val != nullptr) {
            address.emplace_back(option->keyword, option->val);
            if (keywords.back() == "port" &&
                address.back().second.find_first_not_of("0123456789,") != std::string::npos) {
                malformed();
            }
        }
    }
    for (const auto& parameter : url.parameters()) {
        if (std::ranges::find(keywords, parameter.first) == keywords.end()) {
            throw UsageError{fmt::format("PostgreSQL URLs have no parameter {}", detail::quoted(parameter.first))};
        }
        address.push_back(parameter);
    }
    address.emplace_back("client_encoding", "UTF8");
    return address;
}

}  // namespace millrace::postgres
