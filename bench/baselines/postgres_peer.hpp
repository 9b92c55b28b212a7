#pragma once

#include <string>
#include <vector>

#include "baselines/batch_queue.hpp"
#include "harness/postgres.hpp"

namespace bench {

/// What the queues on PostgreSQL share: a connection for each side, and batches as arrays.
/// Each uses a queue named `millrace_bench` in the benchmark database, and touches no other.
class PostgresPeer : public BatchQueue {
public:
    /// Removes the queue, so that autovacuum does not work on it during another contender's run.
    ~PostgresPeer() override;

    void receive(Checklist& checklist) final;

protected:
    using Statements = std::vector<std::string>;

    PostgresPeer(const std::string& url, const Workload& workload, const Statements& create, Statements remove);

    /// Both run inside the consumer's transaction.
    virtual void acknowledge() = 0;
    virtual void take(Checklist& checklist) = 0;

    /// A batch as a binary text[], valid until the next call.
    std::string_view text_array(std::uint64_t first);

    Workload workload_;
    Postgres publisher_;
    Postgres consumer_;

private:
    void run(const Statements& statements);

    Statements remove_;
    std::string array_;
};

[[nodiscard]] std::unique_ptr<BatchQueue> open_pgq(const std::string& url, const Workload& workload);
[[nodiscard]] std::unique_ptr<BatchQueue> open_pgque(const std::string& url, const Workload& workload);
[[nodiscard]] std::unique_ptr<BatchQueue> open_pgmq(const std::string& url, const Workload& workload);
[[nodiscard]] std::unique_ptr<BatchQueue> open_orleans(const std::string& url, const Workload& workload);
[[nodiscard]] std::unique_ptr<BatchQueue> open_orleans_lz4(const std::string& url, const Workload& workload);

}  // namespace bench
