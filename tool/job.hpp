#pragma once

#include <functional>
#include <millrace/time.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "spawn.hpp"

namespace millrace::tool {

/// How long a cancelled job has between SIGTERM and SIGKILL.
inline constexpr Duration kill_delay = std::chrono::seconds{2};

struct JobResult {
    int exit_status = 0;
    int signal = 0;  ///< what ended it, if it did not exit
    bool cancelled = false;
    std::string error_tail{};  ///< the end of its standard error, as valid UTF-8

    [[nodiscard]] bool succeeded() const noexcept { return exit_status == 0 && signal == 0 && !cancelled; }

    /// "exit status 3", "killed by SIGSEGV".
    [[nodiscard]] std::string ending() const;
};

/// Runs a program on `input` and waits for it, passing its output on. Once `cancel` returns true, it ends the
/// program and what that has started. Throws std::system_error if the program cannot be started.
[[nodiscard]] JobResult run_job(const std::vector<std::string>& command, const Environment& environment,
                                std::string_view input, const std::function<bool()>& cancel);

}  // namespace millrace::tool
