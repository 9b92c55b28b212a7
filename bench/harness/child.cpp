#include "harness/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

namespace bench {

std::vector<std::string> probe_command(const std::string& name, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {std::filesystem::read_symlink("/proc/self/exe").string(), "--probe", name});
    return arguments;
}

void tell_parent(double number) {
    fmt::print("{}\n", number);
    std::fflush(stdout);
}

Child::Child(std::vector<std::string> command) {
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (std::string& word : command) {
        words.push_back(word.data());
    }
    words.push_back(nullptr);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot make a pipe"};
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int error = posix_spawnp(&id_, words.front(), &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        throw std::system_error{error, std::generic_category(), "cannot run " + command.front()};
    }
    output_ = fdopen(ends[0], "r");
}

Child::~Child() {
    if (id_ != 0) {
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    std::fclose(output_);
}

double Child::read() {
    std::array<char, 64> line{};
    if (std::fgets(line.data(), line.size(), output_) == nullptr) {
        throw std::runtime_error{"a child process ended early"};
    }
    return std::stod(line.data());
}

void Child::finish() {
    int status = 0;
    if (waitpid(std::exchange(id_, 0), &status, 0) < 0 || status != 0) {
        throw std::runtime_error{"a child process failed"};
    }
}

}  // namespace bench
