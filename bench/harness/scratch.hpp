#pragma once

#include <optional>
#include <string>

#include "harness/postgres.hpp"
#include "harness/settings.hpp"

namespace bench {

/// A new folder inside Settings::folder, removed with this object.
class ScratchFolder {
public:
    explicit ScratchFolder(const Settings& settings);
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] std::string file(const std::string& name) const { return path_ + '/' + name; }

private:
    std::string path_;
};

/// A new, empty database, removed with this object. Earlier runs' writes are on disk before it is handed over.
class ScratchDatabase {
public:
    ScratchDatabase(const Settings& settings, BackEnd back_end);
    ScratchDatabase(const ScratchDatabase&) = delete;
    ScratchDatabase& operator=(const ScratchDatabase&) = delete;
    ~ScratchDatabase();

    [[nodiscard]] const std::string& url() const { return url_; }

private:
    std::optional<ScratchFolder> folder_;
    std::optional<Postgres> server_;
    std::string name_;
    std::string url_;
};

}  // namespace bench
