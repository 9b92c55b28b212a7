#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace millrace {

/// Where an event is in its partition. Positions compare only within one domain, which stands for one partition
/// of one provider: across domains they are unordered, and never equal.
class Position {
public:
    Position(std::string domain, std::uint64_t sequence, std::uint32_t index = 0, std::string part = {})
        : domain_{std::move(domain)}, sequence_{sequence}, index_{index}, part_{std::move(part)} {}

    [[nodiscard]] const std::string& domain() const noexcept { return domain_; }

    /// The back end's number for the message, which stays the same when it is delivered again.
    [[nodiscard]] std::uint64_t sequence() const noexcept { return sequence_; }

    /// Which event of the message, where a back end's message holds several.
    [[nodiscard]] std::uint32_t index() const noexcept { return index_; }

    /// The back end's own part. It orders, as bytes, after the sequence and before the index.
    [[nodiscard]] const std::string& part() const noexcept { return part_; }

    /// `v1:DOMAIN:SEQUENCE:INDEX:PART`, with the domain and the part percent-encoded. Safe to store.
    [[nodiscard]] std::string to_string() const;

    /// Throws UsageError.
    [[nodiscard]] static Position parse(std::string_view text);

    friend bool operator==(const Position&, const Position&) = default;
    friend std::partial_ordering operator<=>(const Position& left, const Position& right) noexcept;

private:
    std::string domain_;
    std::uint64_t sequence_;
    std::uint32_t index_;
    std::string part_;
};

}  // namespace millrace

template <>
struct std::hash<millrace::Position> {
    std::size_t operator()(const millrace::Position& position) const {
        return std::hash<std::string>{}(position.to_string());
    }
};
