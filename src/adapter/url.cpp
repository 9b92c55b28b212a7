#include <fmt/format.h>
#include <uriparser/Uri.h>

#include <algorithm>
#include <memory>
#include <millrace/adapter/url.hpp>
#include <millrace/errors.hpp>

#include "core/text.hpp"

namespace millrace {

// The location stays unparsed, since it is each back end's own: a path with spaces, or a list of hosts.
Url::Url(std::string_view text) {
    const std::size_t colon = text.find(':');
    scheme_ = detail::to_lower(text.substr(0, colon));
    if (colon == std::string_view::npos || scheme_.empty() ||
        scheme_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-") != std::string::npos) {
        throw UsageError{"the URL has no scheme: write it as sqlite:PATH, postgres://USER@HOST/DATABASE or memory:"};
    }
    if (text.find('\0') != std::string_view::npos) {
        throw UsageError{"the URL holds a NUL character"};
    }
    const std::size_t question = std::min(text.find('?'), text.size());
    location_ = text.substr(colon + 1, question - colon - 1);
    const std::string_view query = text.substr(std::min(question + 1, text.size()));
    UriQueryListA* first = nullptr;
    if (uriDissectQueryMallocExA(&first, nullptr, query.begin(), query.end(), URI_FALSE, URI_BR_DONT_TOUCH) != 0) {
        throw UsageError{"the URL's parameters cannot be read"};
    }
    const std::unique_ptr<UriQueryListA, decltype(&uriFreeQueryListA)> list{first, uriFreeQueryListA};
    for (const UriQueryListA* item = list.get(); item != nullptr; item = item->next) {
        parameters_.emplace_back(item->key, item->value != nullptr ? item->value : "");
    }
}

std::string Url::path() const { return detail::percent_decoded(location_.substr(location_.starts_with("//") ? 2 : 0)); }

std::optional<std::string> Url::take(std::string_view name) {
    std::optional<std::string> value;
    std::erase_if(parameters_, [&](const auto& parameter) {
        const bool named = detail::to_lower(parameter.first) == name;
        if (named) {
            value = parameter.second;
        }
        return named;
    });
    return value;
}

std::string_view Url::take_choice(std::string_view name, std::initializer_list<std::string_view> choices) {
    const std::optional<std::string> value = take(name);
    const auto* choice = value ? std::ranges::find(choices, detail::to_lower(*value)) : choices.begin();
    if (choice == choices.end()) {
        throw UsageError{fmt::format("the URL's {} is {}, but must be one of: {}", name,
                                     detail::quoted(value.value_or("")), fmt::join(choices, ", "))};
    }
    return *choice;
}

void Url::expect_no_parameters() const {
    if (!parameters_.empty()) {
        throw UsageError{fmt::format("{}: URLs have no parameter {}", scheme_, detail::quoted(parameters_[0].first))};
    }
}

}  // namespace millrace
