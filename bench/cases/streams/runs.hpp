#pragma once

#include <cstdint>
#include <vector>

#include "harness/payloads.hpp"
#include "harness/settings.hpp"

namespace bench::streams {

/// Each method is one run on clean storage, and returns deliveries a second.
struct Runs {
    static constexpr int groups = 8;

    [[nodiscard]] double one_subscriber(Seconds run_time) const;
    [[nodiscard]] double handler_objects(Seconds run_time) const;
    [[nodiscard]] double many_groups(Seconds run_time);
    [[nodiscard]] double replay(Seconds run_time) const;
    [[nodiscard]] double beside_stalled(Seconds run_time) const;
    [[nodiscard]] double ordered_queue(Seconds run_time, std::uint32_t concurrency) const;

    const Settings& settings;
    BackEnd back_end;
    const Payloads& payloads;
    std::vector<double> reads_per_event{};  ///< one for each run of many_groups
};

}  // namespace bench::streams
