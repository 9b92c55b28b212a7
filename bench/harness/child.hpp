#pragma once

#include <sys/types.h>

#include <cstdio>
#include <string>
#include <vector>

namespace bench {

/// The command that runs a probe of this program.
[[nodiscard]] std::vector<std::string> probe_command(const std::string& name, std::vector<std::string> arguments);

/// For a probe: sends a number to the parent at once.
void tell_parent(double number);

/// A process whose standard output is a series of numbers. Destroying it unfinished kills it.
class Child {
public:
    explicit Child(std::vector<std::string> command);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    /// Waits for the next number. Throws if there is none.
    double read();

    /// Waits for the process to exit. Throws if it failed.
    void finish();

private:
    pid_t id_ = 0;
    std::FILE* output_ = nullptr;
};

}  // namespace bench
