#pragma once

#include <millrace/adapter/url.hpp>
#include <string>
#include <utility>
#include <vector>

namespace millrace::postgres {

/// libpq's connection keywords, with their values. Later ones win.
using Address = std::vector<std::pair<std::string, std::string>>;

/// Throws if a raw `?` in a password has made the rest of it look like parameters, which errors would quote.
void expect_whole_password(const Url& url);

/// Reads a URL whose own parameters have been taken. Throws a UsageError that holds no part of a password.
[[nodiscard]] Address address_of(const Url& url);

}  // namespace millrace::postgres
