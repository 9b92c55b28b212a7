#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "streams/courier.hpp"
#include "streams/member.hpp"

namespace millrace::streams {

/// What the readers of one subscription share.
struct Crew {
    std::shared_ptr<const Site> site;
    Selector selector;
    bool durable;
    Courier courier;
    std::weak_ptr<Member> member{};
    std::function<void()> call_lane{};            ///< there may be work
    std::function<void(Instant)> call_lane_at{};  ///< there will be

    std::atomic<Instant> valid_until{Instant::min()};
    std::atomic<std::size_t> readers{0};
    std::atomic<std::uint64_t> allowance{UINT64_MAX};  ///< events that may yet begin, if there is a limit
    std::atomic<std::uint64_t> finished{0};            ///< counted only if there is a limit

    std::atomic<std::uint32_t> visitors{0};      ///< lanes that are at a reader
    std::atomic<const Shard*> soloist{nullptr};  ///< the reader on Probation that alone may begin events

    /// Takes up to `wanted` from the allowance.
    [[nodiscard]] std::uint32_t reserve(std::uint32_t wanted) noexcept {
        std::uint64_t left = allowance.load();
        std::uint64_t taken = 0;
        do {
            taken = std::min<std::uint64_t>(left, wanted);
        } while (!allowance.compare_exchange_weak(left, left - taken));
        return static_cast<std::uint32_t>(taken);
    }

    template <class Call>
    void tell_member(Call call) const {
        if (const auto alive = member.lock()) {
            call(*alive);
        }
    }
};

}  // namespace millrace::streams
