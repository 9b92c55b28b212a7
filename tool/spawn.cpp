#include "spawn.hpp"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "posix.hpp"

namespace millrace::tool {
namespace {

std::vector<std::string> inherited_with(const Environment& environment) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text{*entry};
        if (!environment.contains(text.substr(0, text.find('=')))) {
            entries.emplace_back(text);
        }
    }
    for (const auto& [name, value] : environment) {
        entries.emplace_back(name).append("=").append(value);
    }
    return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

bool executable(const std::filesystem::path& path) { return ::access(path.c_str(), X_OK) == 0; }

}  // namespace

void expect_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        if (!executable(name)) {
            throw_errno("cannot start " + name);
        }
        return;
    }
    const char* path = std::getenv("PATH");
    std::istringstream folders{std::string{path != nullptr ? path : "/bin:/usr/bin"} + ':'};
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (executable(std::filesystem::path{folder} / name)) {
            return;
        }
    }
    const bool shell_like = name.find(' ') != std::string::npos;
    throw std::runtime_error{"cannot start " + name + ": no such program in PATH" +
                             (shell_like ? "; for a shell command, write -- sh -c 'COMMAND'" : "")};
}

pid_t spawn(std::vector<std::string> command, const Environment& environment, int input, int error) {
    std::vector<std::string> variables = inherited_with(environment);
    const std::vector<char*> argv = null_terminated(command);
    const std::vector<char*> envp = null_terminated(variables);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, error, STDERR_FILENO);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t signals;
    ::sigemptyset(&signals);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigaddset(&signals, SIGPIPE);
    ::sigaddset(&signals, SIGXFSZ);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid = 0;
    const int failure = ::posix_spawnp(&pid, argv.front(), &actions, &attributes, argv.data(), envp.data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw std::system_error{failure, std::generic_category(), "cannot start " + command.front()};
    }
    return pid;
}

}  // namespace millrace::tool
