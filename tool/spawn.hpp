#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace millrace::tool {

/// Variables to set on top of this process's environment.
using Environment = std::map<std::string, std::string, std::less<>>;

/// Throws unless `name` is an executable file, or names one in PATH.
void expect_program(const std::string& name);

/// Starts a program as the leader of a new process group, out of reach of the terminal's Ctrl-C. It gets this
/// process's standard output, `input` and `error`, and no other descriptor. Throws std::system_error.
[[nodiscard]] pid_t spawn(std::vector<std::string> command, const Environment& environment, int input, int error);

}  // namespace millrace::tool
