#pragma once

#include <cstdint>
#include <millrace/time.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Small durable records that processes agree on. Calls block, and come from any thread.
/// They throw Unavailable, or OutcomeUnknown for a commit whose answer was lost.
class Store {
public:
    /// The version of a record that does not exist. Other versions are random, so none is ever met twice.
    static constexpr std::uint64_t absent = 0;

    struct Record {
        std::string key;
        std::string value;
        std::uint64_t version = absent;
        Timestamp written{};  ///< on the store's clock
    };

    struct Scan {
        std::vector<Record> records;  ///< in byte order of key
        Timestamp now{};              ///< on the store's clock
    };

    struct Write {
        enum class Action : std::uint8_t { put, erase, check };

        Action action = Action::put;
        std::string key;
        std::optional<std::uint64_t> expected{};  ///< the version that the record must have; nothing for any
        std::string value{};
    };

    virtual ~Store() = default;

    /// The records whose keys are in [from, to): the first `most` of them.
    [[nodiscard]] virtual Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) = 0;

    /// Does all the writes, giving each put record `version`, or none if an expectation fails.
    [[nodiscard]] virtual bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) = 0;

    [[nodiscard]] std::optional<Record> get(std::string_view key, Instant deadline);

    /// The records whose keys begin with `prefix`, whose last byte must not be 0xFF.
    [[nodiscard]] Scan scan_prefix(std::string_view prefix, Instant deadline, std::size_t most = INT32_MAX);
};

}  // namespace millrace
