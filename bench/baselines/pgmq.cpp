#include <fmt/format.h>

#include "baselines/postgres_peer.hpp"

namespace bench {
namespace {

/// PGMQ stores only jsonb.
class Pgmq final : public PostgresPeer {
public:
    Pgmq(const std::string& url, const Workload& workload)
        : PostgresPeer{
              url,
              workload,
              {"SELECT pgmq.create('millrace_bench')"},
              {"SELECT pgmq.drop_queue(queue_name::text) FROM pgmq.meta WHERE queue_name = 'millrace_bench'"}} {}

    void send(std::uint64_t first) override {
        publisher_.call("SELECT count(*) FROM pgmq.send_batch('millrace_bench', $1::text[]::jsonb[])",
                        {text_array(first)});
    }

private:
    void acknowledge() override {
        if (!ids_.empty()) {
            consumer_.call("SELECT count(*) FROM pgmq.delete('millrace_bench', $1::bigint[])", {ids_});
            ids_.clear();
        }
    }

    void take(Checklist& checklist) override {
        const auto messages = consumer_.call(
            fmt::format("SELECT msg_id, message FROM pgmq.read('millrace_bench', 300, {})", workload_.batch_size));
        if (messages.rows() > 0) {
            Postgres::begin_array(ids_, Postgres::int8_type, static_cast<std::size_t>(messages.rows()));
        }
        for (int row = 0; row < messages.rows(); ++row) {
            Postgres::append_int4(ids_, sizeof(std::int64_t));
            ids_ += messages.bytes(row, 0);
            checklist.check_off(messages.bytes(row, 1));
        }
    }

    std::string ids_;
};

}  // namespace

std::unique_ptr<BatchQueue> open_pgmq(const std::string& url, const Workload& workload) {
    return std::make_unique<Pgmq>(url, workload);
}

}  // namespace bench
