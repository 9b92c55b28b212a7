#include "streams/selection.hpp"

#include <fmt/core.h>

#include <millrace/errors.hpp>

#include "core/text.hpp"
#include "core/validation.hpp"

namespace millrace {

std::string Selector::to_string() const {
    switch (kind) {
        case Kind::stream:
            return text;
        case Kind::ns:
            return fmt::format("namespace {}", text);
        case Kind::pattern:
            return fmt::format("namespaces like {}", text);
        case Kind::all:
            break;
    }
    return "all streams";
}

void streams::validate_namespace(std::string_view ns) {
    constexpr std::size_t longest = 200;
    if (ns.size() > longest || ns.find('/') != std::string_view::npos) {
        throw UsageError{
            fmt::format("the namespace {} must be at most {} bytes, with no /", detail::quoted(ns), longest)};
    }
}

void streams::validate(const Selector& selector) {
    if (selector.kind != Selector::Kind::stream) {
        validate_namespace(selector.text);
        return;
    }
    const StreamId id = StreamId::parse(selector.text);
    validate_namespace(id.ns);
    detail::validate_key(id.key);
}

}  // namespace millrace
