#include "harness/scratch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <system_error>

#include "harness/report.hpp"

namespace bench {
namespace {

std::string with_database(const std::string& url, const std::string& database) {
    const std::size_t query = std::min(url.find('?'), url.size());
    const std::size_t path = std::min(url.find('/', url.find("://") + 3), query);
    return url.substr(0, path) + '/' + database + url.substr(query);
}

}  // namespace

ScratchFolder::ScratchFolder(const Settings& settings) : path_{settings.folder + "/millrace-bench-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
        throw std::system_error{errno, std::generic_category(), "cannot make a folder in " + settings.folder};
    }
    if (const int folder = open(path_.c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
        syncfs(folder);
        close(folder);
    }
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

ScratchDatabase::ScratchDatabase(const Settings& settings, BackEnd back_end) {
    if (back_end == BackEnd::sqlite) {
        url_ = "sqlite:" + folder_.emplace(settings).file("millrace.db");
        return;
    }
    name_ = fmt::format("millrace_bench_{:08x}", std::random_device{}());
    url_ = with_database(settings.url, name_);
    server_.emplace(settings.url);
    server_->execute("CHECKPOINT");  // Without the right to, this fails before there is anything to remove.
    server_->execute("CREATE DATABASE " + name_);
    server_->execute("CHECKPOINT");
}

ScratchDatabase::~ScratchDatabase() {
    try {
        if (server_) {
            server_->execute("DROP DATABASE " + name_ + " WITH (FORCE)");
        }
    } catch (const std::exception& error) {
        progress("the database " + name_ + " is left behind: " + error.what());
    }
}

}  // namespace bench
