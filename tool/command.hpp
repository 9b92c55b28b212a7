#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"

namespace millrace::tool {

/// One command of the tool. To add one, write a file with a subclass and a Registration of it.
class Command {
public:
    virtual ~Command() = default;

    /// Binds the command's arguments to its own members.
    virtual void declare(Arguments& arguments) = 0;

    /// Returning exits with 0. Throwing prints the message, and exits with 2 for a UsageError, else with 1.
    virtual void run(const std::string& url) = 0;
};

struct CommandEntry {
    std::string_view name;
    std::string_view summary;
    std::unique_ptr<Command> command;
};

inline std::vector<CommandEntry>& registered_commands() {
    static std::vector<CommandEntry> entries;
    return entries;
}

/// Adds a command to the tool. A name of two words, such as "stream send", puts it in a group.
template <class T>
struct Registration {
    Registration(const char* name, const char* summary) noexcept {
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): before main, nobody could handle it
        registered_commands().push_back({name, summary, std::make_unique<T>()});
    }
};

}  // namespace millrace::tool
