#include <fmt/format.h>

#include <algorithm>

#include "baselines/postgres_peer.hpp"

namespace bench {
namespace {

/// The SQL of Orleans's ADO.NET stream provider, without Orleans or its serializer above it.
/// As there, a batch is one row of one stream, and is acknowledged as a whole.
class Orleans final : public PostgresPeer {
public:
    Orleans(const std::string& url, const Workload& workload, const std::string& compression)
        : PostgresPeer{url,
                       workload,
                       {"SET default_toast_compression = " + compression},
                       {"DELETE FROM OrleansStreamMessage WHERE ServiceId = 'millrace_bench'",
                        "VACUUM FULL OrleansStreamMessage"}} {}

    void send(std::uint64_t first) override {
        payload_.clear();
        for (std::size_t index = 0; index < workload_.batch_size; ++index) {
            workload_.payloads.append(first + index, payload_);
        }
        publisher_.call("SELECT MessageId FROM QueueStreamMessage('millrace_bench', 'p', 'q', $1, 3600)", {payload_});
    }

private:
    void acknowledge() override {
        if (!receipts_.empty()) {
            consumer_.call("SELECT count(*) FROM ConfirmStreamMessages('millrace_bench', 'p', 'q', $1)", {receipts_});
            receipts_.clear();
        }
    }

    /// Each confirmation makes a temporary table, so a read takes as many rows as fit in 8 MiB.
    void take(Checklist& checklist) override {
        const std::size_t body_bytes = workload_.payloads.body_bytes();
        const std::size_t limit = std::max<std::size_t>(1, (8U << 20U) / (workload_.batch_size * body_bytes));
        const auto batches = consumer_.call(
            fmt::format("SELECT MessageId, Dequeued, Payload "
                        "FROM GetStreamMessages('millrace_bench', 'p', 'q', {}, 5, 300, 3600, 3600, 1000)",
                        limit));
        for (int row = 0; row < batches.rows(); ++row) {
            receipts_ += fmt::format("{}{}:{}", row == 0 ? "" : "|", batches.integer(row, 0), batches.integer(row, 1));
            const std::string_view payload = batches.bytes(row, 2);
            for (std::size_t at = 0; at < payload.size(); at += body_bytes) {
                checklist.check_off(payload.substr(at, body_bytes));
            }
        }
    }

    std::string payload_;
    std::string receipts_;
};

}  // namespace

std::unique_ptr<BatchQueue> open_orleans(const std::string& url, const Workload& workload) {
    return std::make_unique<Orleans>(url, workload, "pglz");
}

std::unique_ptr<BatchQueue> open_orleans_lz4(const std::string& url, const Workload& workload) {
    return std::make_unique<Orleans>(url, workload, "lz4");
}

}  // namespace bench
