#include "support/temp_dir.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace millrace::test {

TempDir::TempDir() {
    std::string name = std::filesystem::temp_directory_path() / "millrace-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        throw std::system_error{errno, std::generic_category(), "cannot create " + name};
    }
    path_ = name;
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
    const std::ifstream file{path, std::ios::binary};
    if (!file) {
        throw std::runtime_error{"cannot read " + path.string()};
    }
    std::ostringstream content;
    content << file.rdbuf();
    return std::move(content).str();
}

void write_file(const std::filesystem::path& path, std::string_view content) {
    std::ofstream file{path, std::ios::binary};
    if (!(file << content << std::flush)) {
        throw std::runtime_error{"cannot write " + path.string()};
    }
}

}  // namespace millrace::test
