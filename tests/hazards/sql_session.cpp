#include "hazards/sql_session.hpp"

#include <memory>
#include <stdexcept>
#include <string_view>

#ifdef MILLRACE_WITH_POSTGRES
#include <libpq-fe.h>
#endif
#ifdef MILLRACE_WITH_SQLITE
#include <sqlite3.h>
#endif

namespace millrace::test::hazards {
namespace {

using Runner = std::function<std::string(const std::string&)>;

#ifdef MILLRACE_WITH_POSTGRES
Runner open_postgres(const std::string& url) {
    const std::shared_ptr<PGconn> connection{PQconnectdb(url.c_str()), PQfinish};
    auto run = [connection](const std::string& sql) -> std::string {
        const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(connection.get(), sql.c_str()), PQclear};
        if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
            throw std::runtime_error{PQerrorMessage(connection.get())};
        }
        const int rows = PQntuples(result.get());
        return rows > 0 ? PQgetvalue(result.get(), rows - 1, 0) : "";
    };
    run("SET statement_timeout = '10s'");
    return run;
}
#endif

#ifdef MILLRACE_WITH_SQLITE
Runner open_sqlite(const std::string& path) {
    sqlite3* opened = nullptr;
    sqlite3_open(path.c_str(), &opened);
    const std::shared_ptr<sqlite3> connection{opened, sqlite3_close};
    sqlite3_busy_timeout(opened, 10'000);
    return [connection](const std::string& sql) {
        const auto keep = [](void* into, int /*columns*/, char** values, char** /*names*/) {
            *static_cast<std::string*>(into) = values[0] != nullptr ? values[0] : "";
            return 0;
        };
        std::string last;
        if (sqlite3_exec(connection.get(), sql.c_str(), keep, &last, nullptr) != SQLITE_OK) {
            throw std::runtime_error{sqlite3_errmsg(connection.get())};
        }
        return last;
    };
}
#endif

Runner open(const std::string& url) {
#ifdef MILLRACE_WITH_SQLITE
    if (constexpr std::string_view scheme = "sqlite:"; url.starts_with(scheme)) {
        return open_sqlite(url.substr(scheme.size()));
    }
#endif
#ifdef MILLRACE_WITH_POSTGRES
    if (url.starts_with("postgres")) {
        return open_postgres(url);
    }
#endif
    throw std::runtime_error{"this build has no back end for " + url};
}

}  // namespace

SqlSession::SqlSession(const std::string& url) : run_{open(url)} {}

}  // namespace millrace::test::hazards
