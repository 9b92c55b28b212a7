#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <millrace/time.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace millrace::sql {

struct Blob {
    std::string_view bytes;
};

/// A statement's parameter. Arrays are for a database that has them.
class Value {
public:
    using Variant = std::variant<std::monostate, std::int64_t, std::string_view, Blob, std::span<const std::int64_t>,
                                 std::span<const std::string_view>>;

    // NOLINTBEGIN(*-explicit-constructor): values are written as lists in braces
    Value() = default;
    Value(std::integral auto number) noexcept : value_{static_cast<std::int64_t>(number)} {}
    Value(Timestamp time) noexcept : value_{time.time_since_epoch().count()} {}
    Value(std::string_view text) noexcept : value_{text} {}
    Value(Blob blob) noexcept : value_{blob} {}
    Value(std::span<const std::int64_t> numbers) noexcept : value_{numbers} {}
    Value(std::span<const std::string_view> blobs) noexcept : value_{blobs} {}
    template <class T>
    Value(const std::optional<T>& value) noexcept : Value{value ? Value{*value} : Value{}} {}
    // NOLINTEND(*-explicit-constructor)

    [[nodiscard]] const Variant& variant() const noexcept { return value_; }

private:
    Variant value_;
};

using Values = std::initializer_list<Value>;

/// A row of a result, valid during its visit. Null reads as zero or as empty.
class Row {
public:
    [[nodiscard]] virtual bool null(int column) const = 0;
    [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
    [[nodiscard]] virtual std::string_view bytes(int column) const = 0;
    [[nodiscard]] virtual Timestamp time(int column) const = 0;

    [[nodiscard]] std::uint64_t count(int column) const { return static_cast<std::uint64_t>(integer(column)); }

protected:
    ~Row() = default;
};

using RowVisitor = std::function<void(const Row&)>;

/// A connection, lent for one piece of work.
class Session {
public:
    /// Runs the statement of that name in the driver's script, and returns how many rows it changed.
    virtual std::int64_t run(std::string_view name, Values values = {}, const RowVisitor& visit = {}) = 0;

protected:
    ~Session() = default;
};

enum class Access : std::uint8_t {
    read,
    hint,  ///< a write that need not wait for the disk
    write,
};

/// The thin part that each database adds. It throws the errors that Transport describes.
class Database {
public:
    virtual ~Database() = default;

    /// Runs `work` as one transaction. A driver whose statements are whole routines may commit each by itself.
    virtual void transact(Access access, Instant deadline, const std::function<void(Session&)>& work) = 0;

    /// A transaction of one statement.
    void run(Access access, Instant deadline, std::string_view name, Values values, const RowVisitor& visit = {}) {
        transact(access, deadline, [&](Session& session) { session.run(name, values, visit); });
    }
};

}  // namespace millrace::sql
