#include "baselines/postgres_peer.hpp"

namespace bench {

PostgresPeer::PostgresPeer(const std::string& url, const Workload& workload, const Statements& create,
                           Statements remove)
    : workload_{workload}, publisher_{url}, consumer_{url}, remove_{std::move(remove)} {
    for (Postgres* connection : {&publisher_, &consumer_}) {
        connection->execute("SET synchronous_commit = on");
        // No batch spills to a file, and none waits for its query to be compiled.
        connection->execute("SET work_mem = '256MB'");
        connection->execute("SET jit = off");
    }
    run(remove_);
    run(create);
    publisher_.execute("CHECKPOINT");
}

PostgresPeer::~PostgresPeer() {
    try {
        consumer_.execute("ROLLBACK");
        run(remove_);
    } catch (const std::exception& error) {
        progress(std::string{"a peer's queue is left behind: "} + error.what());
    }
}

void PostgresPeer::run(const Statements& statements) {
    for (const std::string& statement : statements) {
        publisher_.execute(statement);
    }
}

void PostgresPeer::receive(Checklist& checklist) {
    consumer_.call("BEGIN");
    acknowledge();
    take(checklist);
    consumer_.call("COMMIT");
}

std::string_view PostgresPeer::text_array(std::uint64_t first) {
    Postgres::begin_array(array_, Postgres::text_type, workload_.batch_size);
    for (std::size_t index = 0; index < workload_.batch_size; ++index) {
        Postgres::append_int4(array_, workload_.payloads.body_bytes());
        workload_.payloads.append(first + index, array_);
    }
    return array_;
}

}  // namespace bench
