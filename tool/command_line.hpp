#pragma once

#include <string>
#include <vector>

namespace millrace::tool {

/// Runs the command that `words` name, or prints the help or version that they ask for. Throws what the command
/// throws, and UsageError if the words are wrong.
void run_command_line(std::vector<std::string> words);

}  // namespace millrace::tool
