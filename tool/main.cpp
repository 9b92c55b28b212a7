#include <fcntl.h>
#include <unistd.h>

#include <millrace/errors.hpp>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "console.hpp"

namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_usage = 2;

/// A database connection must not get the number of a closed standard stream. The stand-in is open the wrong way
/// round, so that using it still fails.
void reserve_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) {
            ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

/// An error may quote a misplaced argument, and that may be a URL with a password.
std::string without_passwords(std::string message, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
        const bool has_user = word.find('@', word.find("://")) != std::string::npos;
        if (has_user || word.find("password=") != std::string::npos) {
            for (auto place = message.find(word); place != std::string::npos; place = message.find(word)) {
                message.replace(place, word.size(), "(a URL)");
            }
        }
    }
    return message;
}

}  // namespace

int main(int argc, char** argv) {
    reserve_standard_streams();
    const std::vector<std::string> words(argv + 1, argv + argc);
    try {
        millrace::tool::run_command_line(words);
        return 0;
    } catch (const std::exception& error) {
        millrace::tool::report(without_passwords(error.what(), words));
        return dynamic_cast<const millrace::UsageError*>(&error) != nullptr ? exit_bad_usage : exit_failure;
    }
}
