#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace bench {

/// Proves that events 0 to N-1, dealt to the streams in turn, each arrived exactly once and in its stream's order.
/// Different streams may be checked off at once. It costs a few nanoseconds, however far the streams drift apart.
class StreamChecklist {
public:
    explicit StreamChecklist(std::uint32_t streams);

    /// Returns the stream that the event was dealt to.
    std::uint32_t check_off(std::string_view body) {
        const std::uint32_t sequence = sequence_of(body);
        const std::uint32_t stream = sequence % streams_;
        if (sequence / streams_ != arrived_[stream]++) [[unlikely]] {
            spoil();
        }
        return stream;
    }

    /// Records that an event came out of turn, or to the wrong handler.
    void spoil() { spoiled_ = true; }

    /// Throws if an event is missing, came twice or out of turn. Call it once the subscriber has stopped.
    void verify(std::uint64_t sent) const;

    /// The same for a subscriber to one stream.
    void verify(std::uint64_t sent, std::uint32_t stream) const;

private:
    /// As Payloads::sequence_of for a body that is unchanged, taking its eight hexadecimal digits as one word.
    static std::uint32_t sequence_of(std::string_view body) {
        static_assert(std::endian::native == std::endian::little);
        constexpr std::size_t digits_at = std::string_view{R"({"n":")"}.size();
        std::uint64_t word = 0;
        std::memcpy(&word, body.data() + digits_at, sizeof word);
        word = (word & 0x0f0f'0f0f'0f0f'0f0fU) + (9 * (word >> 6U & 0x0101'0101'0101'0101U));
        word = (word << 4U | word >> 8U) & 0x00ff'00ff'00ff'00ffU;
        word = (word << 8U | word >> 16U) & 0x0000'ffff'0000'ffffU;
        return static_cast<std::uint32_t>(word << 16U | word >> 32U);
    }

    std::uint32_t streams_;
    std::vector<std::uint32_t> arrived_;
    std::atomic<bool> spoiled_{false};
};

}  // namespace bench
