#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace millrace::test::hazards {

/// A connection of the test's own to the database at a Millrace URL. It plays the application, the DBA or the fault.
class SqlSession {
public:
    explicit SqlSession(const std::string& url);

    /// Runs statements, and returns the first value of the last row. Throws on failure, or after ten seconds' wait.
    std::string run(const std::string& sql) const { return run_(sql); }

    [[nodiscard]] std::int64_t number(const std::string& sql) const { return std::stoll(run(sql)); }

private:
    std::function<std::string(const std::string&)> run_;
};

}  // namespace millrace::test::hazards
