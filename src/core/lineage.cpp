#include "core/lineage.hpp"

#include <utility>

#include "core/message_fields.hpp"

namespace millrace {
namespace {

const Context*& innermost_scope() noexcept {
    thread_local const Context* scope = nullptr;
    return scope;
}

}  // namespace

ContextScope::ContextScope(Context values) : values_{std::move(values)}, outer_{innermost_scope()} {
    if (outer_ != nullptr) {
        values_.insert(outer_->begin(), outer_->end());
    }
    innermost_scope() = &values_;
}

ContextScope::~ContextScope() { innermost_scope() = outer_; }

const Context* detail::scoped_context() noexcept { return innermost_scope(); }

void detail::write_lineage(std::string& fields, MessageRef cause) {
    FieldWriter out{fields};
    const Context* scoped = scoped_context();
    if (scoped != nullptr) {
        out.context(*scoped);
    }
    if (cause.frame == nullptr) {
        return;
    }
    const MessageFields parent{cause};
    IdText buffer{};
    const std::string_view id = parent.id(buffer);
    const std::string_view correlation = parent.text(Field::correlation);
    out.text(Field::correlation, correlation.empty() ? id : correlation).text(Field::causation, id);
    parent.find(Field::context, [&](std::string_view value) {
        if (scoped == nullptr || !scoped->contains(Reader{value}.text())) {
            out.text(Field::context, value);
        }
        return false;
    });
}

}  // namespace millrace
