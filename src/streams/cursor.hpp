#pragma once

#include <cstdint>
#include <millrace/time.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::streams {

/// How far one subscription has come in one partition. It grows with the streams that are held back, not with
/// the streams that there are.
struct Cursor {
    /// A key whose events are not done from `from` on.
    struct Held {
        std::string key;
        std::uint64_t from = 0;
        std::uint32_t failures = 0;
        bool halted = false;
        std::string reason{};

        friend bool operator==(const Held&, const Held&) = default;
    };

    /// What is known of the owners that died; see Probation.
    struct Deaths {
        std::uint32_t count = 0;               ///< in a row, with no progress
        std::optional<std::uint64_t> trial{};  ///< the event that runs alone now
        std::uint64_t suspect = 0;             ///< the last that ran alone when an owner died
        std::uint32_t charges = 0;             ///< how often that one did

        friend bool operator==(const Deaths&, const Deaths&) = default;
    };

    std::uint64_t owner = 0;  ///< the member that reads the partition; zero for none
    std::uint64_t seen = 0;   ///< every event below this is done, unless its key is held
    Timestamp stamp{};        ///< when the event before `seen` was stored, if known: it shows a forked history
    std::vector<Held> held{};
    Deaths deaths{};

    /// The oldest event that is still needed.
    [[nodiscard]] std::uint64_t low_water() const noexcept;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static Cursor decode(std::string_view stored);

    /// Zero for an empty text too.
    [[nodiscard]] static std::uint64_t owner_in(std::string_view stored);

    friend bool operator==(const Cursor&, const Cursor&) = default;
};

}  // namespace millrace::streams
