// Usage: check_table_queue [PREFIX]
//
// Runs the conformance suite on the adapter, or only the cases whose TOPIC.NAME begins with the prefix.

#include <sqlite3.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <millrace/testing/conformance.hpp>

#include "table_queue.hpp"

namespace {

/// An outage, as far as the adapter can tell: its table is not there.
void hide_table(const std::string& file, bool hidden) {
    sqlite3* db = nullptr;
    sqlite3_open(file.c_str(), &db);
    sqlite3_busy_timeout(db, 5000);
    sqlite3_exec(db, hidden ? "ALTER TABLE messages RENAME TO hidden" : "ALTER TABLE hidden RENAME TO messages",
                 nullptr, nullptr, nullptr);
    sqlite3_close(db);
}

}  // namespace

int main(int argc, char** argv) try {
    std::string folder = std::filesystem::temp_directory_path() / "table-queue-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
        throw std::runtime_error{"cannot make a temporary folder"};
    }
    const std::string file = folder + "/queues.db";

    millrace::register_scheme("table", table_driver());
    const millrace::conformance::Subject subject{
        .fresh_url =
            [&] {
                std::filesystem::remove_all(folder);
                std::filesystem::create_directory(folder);
                return "table:" + file;
            },
        .set_reachable = [&](bool reachable) { hide_table(file, !reachable); }};
    const bool passed = millrace::conformance::run(subject, std::cout, argc > 1 ? argv[1] : "");

    std::filesystem::remove_all(folder);
    return passed ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
