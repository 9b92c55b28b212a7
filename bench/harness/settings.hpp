#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

enum class BackEnd { postgres, sqlite };

constexpr std::string_view name_of(BackEnd back_end) { return back_end == BackEnd::postgres ? "PostgreSQL" : "SQLite"; }

struct Settings {
    std::string url;                  ///< of the PostgreSQL database that holds the peers
    std::string folder = "/var/tmp";  ///< where SQLite's files go
    std::vector<BackEnd> back_ends{BackEnd::postgres, BackEnd::sqlite};
    Seconds run_time{3};  ///< how long one run publishes
    int repetitions = 5;
    double snapshot_minutes = 10;
    bool quick = false;
    bool millrace_only = false;
};

}  // namespace bench
