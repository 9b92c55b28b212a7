#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::test {

/// An open file descriptor, which a child gets only as one of its standard streams.
class File {
public:
    /// Throws if `descriptor` is negative, so it can take a system call's result.
    explicit File(int descriptor);
    File(const std::filesystem::path& path, int flags);
    File(File&& other) noexcept : descriptor_{std::exchange(other.descriptor_, -1)} {}
    File& operator=(File&&) = delete;
    ~File() { close(); }

    [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

    void write(std::string_view bytes) const;

    /// Blocks until it has `size` bytes, or the end.
    [[nodiscard]] std::string read(std::size_t size = std::string::npos) const;

    void close() noexcept;

private:
    int descriptor_;
};

struct Pipe {
    [[nodiscard]] static Pipe open();

    File reader;
    File writer;
};

struct ProcessOptions {
    std::string input{};  ///< all of standard input, unless `in` is set
    const File* in = nullptr;
    const File* out = nullptr;                         ///< default: captured
    const File* error = nullptr;                       ///< default: captured
    std::map<std::string, std::string> environment{};  ///< on top of this process's
    std::filesystem::path directory{};
};

struct Outcome {
    int status = 0;  ///< the exit status, or 128 plus the number of the signal that ended it
    std::string out;
    std::string error;
};

/// A child process in a process group of its own. Destroying it while it runs kills that group.
class Process {
public:
    /// Looks for the program in PATH, and uses no shell.
    explicit Process(std::vector<std::string> command, const ProcessOptions& options = {});
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    [[nodiscard]] pid_t pid() const noexcept { return pid_; }
    [[nodiscard]] bool running();

    /// Signals the whole group, as a terminal does.
    void signal(int number);

    /// What has been captured so far.
    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string error() const;

    /// Throws if the process still runs after `timeout`.
    Outcome wait(std::chrono::seconds timeout = std::chrono::seconds{100});

private:
    File out_;
    File error_;
    pid_t pid_ = 0;
    std::optional<int> status_;
};

/// Runs a command to its end.
Outcome run(std::vector<std::string> command, const ProcessOptions& options = {});

}  // namespace millrace::test
