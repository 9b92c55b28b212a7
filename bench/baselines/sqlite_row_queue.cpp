#include <fmt/format.h>

#include <mutex>

#include "baselines/batch_queue.hpp"
#include "baselines/peers.hpp"
#include "harness/scratch.hpp"
#include "harness/sqlite.hpp"

namespace bench {
namespace {

/// Safe for competing workers: a claim moves `visible_at` to the end of a lease, and an ack deletes only the rows
/// that still bear that time. There is no secondary index, and both statements work on a range of ids.
/// The two sides share a connection, so neither empties the other's page cache or sleeps on a busy file.
class RowQueue final : public BatchQueue {
public:
    RowQueue(const Settings& settings, int page_bytes, const Workload& workload)
        : workload_{workload},
          folder_{settings},
          database_{folder_.file("rows.db"), page_bytes,
                    "CREATE TABLE messages (id INTEGER PRIMARY KEY, visible_at INTEGER NOT NULL, body BLOB NOT NULL)"} {
    }

    void send(std::uint64_t first) override {
        const std::scoped_lock lock{mutex_};
        begin_.step();
        const std::int64_t now = microseconds_now();
        for (std::size_t index = 0; index < workload_.batch_size; ++index) {
            insert_.bind(now, workload_.payloads.body(first + index, buffer_)).step();
        }
        commit_.step();
    }

    void receive(Checklist& checklist) override {
        const std::scoped_lock lock{mutex_};
        begin_.step();
        remove_.bind(claim_.first_id, claim_.last_id, claim_.expiry).step();
        const std::int64_t now = microseconds_now();
        claim_ = {.expiry = now + lease_microseconds};
        for (select_.bind(now, static_cast<std::int64_t>(workload_.batch_size)); select_.step();) {
            claim_.last_id = select_.integer(0);
            claim_.first_id = claim_.first_id == 0 ? claim_.last_id : claim_.first_id;
            checklist.check_off(select_.blob(1));
        }
        lease_.bind(claim_.expiry, claim_.first_id, claim_.last_id, now).step();
        commit_.step();
    }

private:
    struct Claim {
        std::int64_t first_id = 0;
        std::int64_t last_id = 0;
        std::int64_t expiry = 0;
    };

    static constexpr std::int64_t lease_microseconds = 30'000'000;

    static std::int64_t microseconds_now() {
        return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
    }

    Workload workload_;
    ScratchFolder folder_;
    std::mutex mutex_;
    Sqlite database_;
    Sqlite::Statement begin_{database_, "BEGIN IMMEDIATE"};
    Sqlite::Statement commit_{database_, "COMMIT"};
    Sqlite::Statement insert_{database_, "INSERT INTO messages (visible_at, body) VALUES (?, ?)"};
    Sqlite::Statement select_{database_, "SELECT id, body FROM messages WHERE visible_at <= ? ORDER BY id LIMIT ?"};
    Sqlite::Statement lease_{database_,
                             "UPDATE OR FAIL messages SET visible_at = ? WHERE id BETWEEN ? AND ? AND visible_at <= ?"};
    Sqlite::Statement remove_{database_, "DELETE FROM messages WHERE id BETWEEN ? AND ? AND visible_at = ?"};
    std::string buffer_;
    Claim claim_;
};

}  // namespace

Sweep sqlite_row_queue(const Settings& settings, const Payloads& payloads, std::size_t batch_size) {
    Sweep sweep;
    for (const int page_kib : {4, 16, 32, 64}) {
        const auto open = [&settings, page_kib](const Workload& workload) {
            return std::make_unique<RowQueue>(settings, page_kib * 1024, workload);
        };
        add_trials(sweep, fmt::format("a row a message, {} KiB pages", page_kib), open, {payloads, batch_size});
    }
    return sweep;
}

}  // namespace bench
