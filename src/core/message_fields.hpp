#pragma once

#include <array>
#include <millrace/adapter/frame.hpp>

#include "core/fields.hpp"

namespace millrace::detail {

/// Reads a stored message's fields without allocating. Its own win over those that it shares.
class MessageFields {
public:
    explicit MessageFields(MessageRef ref) noexcept {
        const Frame::Entry& entry = ref.frame->entry(ref.index);
        lists_ = {ref.frame->slice(entry.own_at, entry.own_size), ref.frame->slice(entry.shared_at, entry.shared_size)};
        serial_ = entry.serial;
    }

    /// As find_field.
    template <class Visit>
    void find(Field field, Visit visit) const {
        if (!find_field(lists_[0], field, visit)) {
            find_field(lists_[1], field, visit);
        }
    }

    [[nodiscard]] std::string_view text(Field field) const {
        std::string_view found;
        find(field, [&found](std::string_view value) {
            found = value;
            return true;
        });
        return found;
    }

    [[nodiscard]] std::int64_t number(Field field, std::int64_t otherwise) const {
        const std::string_view value = text(field);
        return value.empty() ? otherwise : Reader{value}.signed_number();
    }

    /// Views the message, or `buffer` if the id is a generated one.
    [[nodiscard]] std::string_view id(IdText& buffer) const {
        const std::string_view given = text(Field::id);
        const std::string_view prefix = given.empty() ? text(Field::id_prefix) : std::string_view{};
        if (prefix.empty()) {
            return given;
        }
        buffer = format_id(prefix, serial_);
        return {buffer.data(), buffer.size()};
    }

    /// Writes the fields so that they stand alone in any frame, but for those of the given kinds.
    void write(FieldWriter& out, std::initializer_list<Field> left_out) const {
        IdText buffer{};
        if (text(Field::id).empty()) {
            out.text(Field::id, id(buffer));
        }
        out.all_but(lists_[0], left_out).all_but(lists_[1], left_out);
    }

private:
    std::array<std::string_view, 2> lists_;
    std::uint32_t serial_;
};

}  // namespace millrace::detail
