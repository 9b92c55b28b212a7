#pragma once

#include <millrace/message.hpp>

#include "core/fields.hpp"

namespace millrace::detail {

/// The values of this thread's ContextScopes, or null.
[[nodiscard]] const Context* scoped_context() noexcept;

/// Writes what a new message inherits from this thread's scopes and from its `cause`, which may have no frame.
/// The first occurrence of a field wins, so a caller writes its own choices before this.
void write_lineage(std::string& fields, MessageRef cause);

}  // namespace millrace::detail
