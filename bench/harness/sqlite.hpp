#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace bench {

/// A SQLite connection in WAL mode with durable commits, for one thread at a time. Every failure throws.
class Sqlite {
public:
    class Statement {
    public:
        Statement(const Sqlite& database, const char* sql);

        /// Binds integers and blobs from the first parameter on. A blob is not copied.
        template <class... Values>
        Statement& bind(const Values&... values) {
            int index = 0;
            (bind_one(++index, values), ...);
            return *this;
        }

        /// Moves to the next row. After the last, it resets the statement and returns false.
        bool step();

        [[nodiscard]] std::int64_t integer(int column) const;
        [[nodiscard]] std::string_view blob(int column) const;

    private:
        void bind_one(int index, std::int64_t value);
        void bind_one(int index, std::string_view value);

        std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_;
    };

    /// Creates the file, and runs `schema` in it.
    Sqlite(const std::string& path, int page_bytes, const char* schema);

private:
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_;
};

}  // namespace bench
