#include "baselines/peers.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "baselines/postgres_peer.hpp"

namespace bench {
namespace {

struct Peer {
    const char* name;
    const char* table;  ///< shows that its schema is installed
    std::unique_ptr<BatchQueue> (*open)(const std::string& url, const Workload&);
};

constexpr std::array default_peers{
    Peer{"PgQ", "pgq.queue", open_pgq},
    Peer{"PgQue", "pgque.queue", open_pgque},
    Peer{"PGMQ", "pgmq.meta", open_pgmq},
    Peer{"Orleans", "OrleansStreamMessage", open_orleans},
};

constexpr std::array lz4_peers{Peer{"Orleans with LZ4 TOAST", "OrleansStreamMessage", open_orleans_lz4}};

std::vector<Sweep> sweeps_of(std::span<const Peer> peers, const Settings& settings, const Payloads& payloads,
                             const std::vector<std::size_t>& batch_sizes) {
    Postgres database{settings.url};
    std::vector<Sweep> sweeps;
    for (const Peer& peer : peers) {
        if (database.call("SELECT WHERE to_regclass($1) IS NOT NULL", {peer.table}).rows() == 0) {
            progress(fmt::format("  {} is not in the database", peer.name));
            continue;
        }
        Sweep& sweep = sweeps.emplace_back();
        for (const std::size_t batch_size : batch_sizes) {
            add_trials(sweep, peer.name, std::bind_front(peer.open, settings.url), {payloads, batch_size});
        }
    }
    return sweeps;
}

}  // namespace

std::vector<Sweep> postgres_peers(const Settings& settings, const Payloads& payloads,
                                  const std::vector<std::size_t>& batch_sizes) {
    return sweeps_of(default_peers, settings, payloads, batch_sizes);
}

std::vector<Sweep> postgres_peers_with_lz4(const Settings& settings, const Payloads& payloads,
                                           const std::vector<std::size_t>& batch_sizes) {
    return sweeps_of(lz4_peers, settings, payloads, batch_sizes);
}

}  // namespace bench
