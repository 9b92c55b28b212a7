#include <fmt/format.h>

#include <array>

#include "harness/checked_queue.hpp"
#include "harness/registry.hpp"
#include "harness/scratch.hpp"
#include "harness/sqlite.hpp"

namespace bench {
namespace {

/// Times `insert` alone. Then `read_back` checks the rows off.
double bare_commits(const Payloads& payloads, Seconds run_time, const std::function<void(std::string_view)>& insert,
                    const std::function<void(Checklist&)>& read_back) {
    std::string buffer;
    std::uint64_t sent = 0;
    const auto start = Clock::now();
    while (Clock::now() < start + run_time) {
        insert(payloads.body(sent++, buffer));
    }
    const double rate = rate_since(start, sent);
    Checklist checklist;
    read_back(checklist);
    checklist.verify(sent);
    return rate;
}

double bare_postgres(const Settings& settings, const Payloads& payloads, Seconds run_time) {
    const ScratchDatabase scratch{settings, BackEnd::postgres};
    Postgres database{scratch.url()};
    database.execute("CREATE TABLE messages (id bigserial PRIMARY KEY, body bytea NOT NULL)");
    return bare_commits(
        payloads, run_time,
        [&](std::string_view body) { database.call("INSERT INTO messages (body) VALUES ($1)", {body}); },
        [&](Checklist& checklist) {
            const auto rows = database.execute("SELECT body FROM messages");
            for (int row = 0; row < rows.rows(); ++row) {
                checklist.check_off(rows.bytes(row, 0));
            }
        });
}

double bare_sqlite(const Settings& settings, const Payloads& payloads, Seconds run_time) {
    const ScratchFolder folder{settings};
    const Sqlite database{folder.file("bare.db"), 4096,
                          "CREATE TABLE messages (id INTEGER PRIMARY KEY, body BLOB NOT NULL)"};
    Sqlite::Statement insert{database, "INSERT INTO messages (body) VALUES (?)"};
    Sqlite::Statement select{database, "SELECT body FROM messages"};
    return bare_commits(
        payloads, run_time, [&](std::string_view body) { insert.bind(body).step(); },
        [&](Checklist& checklist) {
            while (select.step()) {
                checklist.check_off(select.blob(0));
            }
        });
}

void run(const Settings& settings, BackEnd back_end, Report& report) {
    const Payloads payloads;
    const auto trial = [&](int threads, bool live_consumer) {
        const std::string name = fmt::format("{}, {} blocking publisher{}{}", name_of(back_end), threads,
                                             threads == 1 ? "" : "s", live_consumer ? ", live consumer" : "");
        return Trial{name, [&, threads, live_consumer](Seconds run_time) {
                         const ScratchDatabase database{settings, back_end};
                         CheckedQueue queue{database.url(), payloads};
                         if (live_consumer) {
                             queue.start_consumer();
                         }
                         const auto start = Clock::now();
                         queue.publish_blocking(threads, run_time);
                         const double publish_rate = rate_since(start, queue.sent());
                         queue.finish();
                         return live_consumer ? rate_since(start, queue.sent()) : publish_rate;
                     }};
    };
    const Trial bare{"bare single-row commits",
                     std::bind_front(back_end == BackEnd::postgres ? bare_postgres : bare_sqlite, std::cref(settings),
                                     std::cref(payloads))};
    const Comparison result =
        compare(settings, {trial(1, false), trial(1, true), trial(64, false), trial(64, true)}, {Sweep{bare}});

    const std::array targets{Target::at_least(0.85), Target{}, Target::at_least(10), Target{}};
    for (std::size_t index = 0; index < targets.size(); ++index) {
        const Figure& figure = result.millrace[index];
        report.add({figure.name, figure.value, "msg/s", result.fastest_baseline(), targets[index]});
    }
}

const Registration registration{{.name = "blocking",
                                 .summary = "1 and 64 blocking publishers against bare single-row commits",
                                 .position = 30,
                                 .back_ends = {BackEnd::postgres, BackEnd::sqlite},
                                 .run = run}};

}  // namespace
}  // namespace bench
