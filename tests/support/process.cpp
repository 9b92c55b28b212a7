#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "support/temp_dir.hpp"

namespace millrace::test {
namespace {

template <class Result>
Result checked(Result result, const char* what) {
    if (result < 0) {
        throw std::system_error{errno, std::generic_category(), what};
    }
    return result;
}

/// It appends, so that processes which share it do not overwrite each other.
File memory_file() {
    File file{::memfd_create("stream", MFD_CLOEXEC)};
    checked(::fcntl(file.descriptor(), F_SETFL, O_APPEND), "fcntl");
    return file;
}

/// Opens the file anew, which leaves the writer's offset alone.
std::string content_of(const File& file) { return read_file("/proc/self/fd/" + std::to_string(file.descriptor())); }

std::vector<std::string> environment_with(const std::map<std::string, std::string>& overrides) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text{*entry};
        if (!overrides.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : overrides) {
        entries.emplace_back(name).append("=").append(value);
    }
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

}  // namespace

File::File(int descriptor) : descriptor_{checked(descriptor, "cannot open a file")} {}

File::File(const std::filesystem::path& path, int flags) : File{::open(path.c_str(), flags | O_CLOEXEC, 0644)} {}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        bytes.remove_prefix(
            static_cast<std::size_t>(checked(::write(descriptor_, bytes.data(), bytes.size()), "write")));
    }
}

std::string File::read(std::size_t size) const {
    std::string bytes;
    std::array<char, 65'536> block{};
    while (bytes.size() < size) {
        const auto got =
            checked(::read(descriptor_, block.data(), std::min(block.size(), size - bytes.size())), "read");
        if (got == 0) {
            break;
        }
        bytes.append(block.data(), static_cast<std::size_t>(got));
    }
    return bytes;
}

void File::close() noexcept {
    if (descriptor_ >= 0) {
        ::close(std::exchange(descriptor_, -1));
    }
}

Pipe Pipe::open() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
    return {.reader = File{ends[0]}, .writer = File{ends[1]}};
}

Process::Process(std::vector<std::string> command, const ProcessOptions& options)
    : out_{memory_file()}, error_{memory_file()} {
    const File input = memory_file();
    input.write(options.input);
    ::lseek(input.descriptor(), 0, SEEK_SET);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    const auto redirect = [&actions](int stream, const File* given, const File& otherwise) {
        ::posix_spawn_file_actions_adddup2(&actions, (given != nullptr ? *given : otherwise).descriptor(), stream);
    };
    redirect(STDIN_FILENO, options.in, input);
    redirect(STDOUT_FILENO, options.out, out_);
    redirect(STDERR_FILENO, options.error, error_);
    if (!options.directory.empty()) {
        ::posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
    }

    // A test run in the background inherits an ignored SIGINT, and its children must not.
    sigset_t every_signal;
    ::sigfillset(&every_signal);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigdefault(&attributes, &every_signal);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    auto environment = environment_with(options.environment);
    const int failure = ::posix_spawnp(&pid_, command.front().c_str(), &actions, &attributes,
                                       pointers_to(command).data(), pointers_to(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw std::system_error{failure, std::generic_category(), "cannot start " + command.front()};
    }
}

Process::~Process() {
    if (!status_) {
        ::kill(-pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

bool Process::running() {
    int status = 0;
    if (!status_ && checked(::waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return !status_;
}

void Process::signal(int number) {
    if (running()) {
        ::kill(-pid_, number);
    }
}

std::string Process::out() const { return content_of(out_); }

std::string Process::error() const { return content_of(error_); }

Outcome Process::wait(std::chrono::seconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (running()) {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error{"a child process did not end; its standard error: " + error()};
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    return {.status = status_.value_or(0), .out = out(), .error = error()};
}

Outcome run(std::vector<std::string> command, const ProcessOptions& options) {
    return Process{std::move(command), options}.wait();
}

}  // namespace millrace::test
