#pragma once

#include <millrace/adapter/url.hpp>
#include <string>
#include <utility>
#include <vector>

namespace millrace::postgres {

/// libpq's connection keywords, with their values. Later ones win.
using Address = std::vector<std::pair<std::string, std::string>>;

/// Reads a URL whose own parameters have been taken. Throws a UsageError that holds no part of a password.
[[nodiscard]] Address address_of(const Url& url);

}  // namespace millrace::postgres
