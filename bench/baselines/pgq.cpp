// PgQ, and PgQue, which keeps PgQ's interface in another schema and adds a bulk insert.

#include <fmt/format.h>

#include "baselines/postgres_peer.hpp"

namespace bench {
namespace {

class Pgq final : public PostgresPeer {
public:
    Pgq(const std::string& url, const Workload& workload, const std::string& schema, std::string insert)
        : PostgresPeer{url,
                       workload,
                       {fmt::format("SELECT {}.create_queue('millrace_bench')", schema),
                        fmt::format("SELECT {}.set_queue_config('millrace_bench', 'ticker_max_count', '1')", schema),
                        fmt::format("SELECT {}.register_consumer('millrace_bench', 'worker')", schema)},
                       {fmt::format(
                           "SELECT {0}.drop_queue(queue_name, true) FROM {0}.queue WHERE queue_name = 'millrace_bench'",
                           schema)}},
          schema_{schema},
          insert_{std::move(insert)} {}

    /// A tick follows each batch at once. It need not wait for the disk: the ack's commit covers it.
    void send(std::uint64_t first) override {
        publisher_.call(insert_, {text_array(first)});
        publisher_.call(in_schema("SELECT {}.ticker('millrace_bench'), set_config('synchronous_commit', 'off', true)"));
    }

private:
    void acknowledge() override {
        if (!batch_id_.empty()) {
            consumer_.call(in_schema("SELECT {}.finish_batch($1)"), {batch_id_});
        }
    }

    /// Running the batch's own query spares the row-by-row copy that get_batch_events makes.
    void take(Checklist& checklist) override {
        batch_id_ = consumer_.call(in_schema("SELECT {}.next_batch('millrace_bench', 'worker')")).bytes(0, 0);
        if (batch_id_.empty()) {
            return;
        }
        const auto query = consumer_.call(in_schema("SELECT {}.batch_event_sql($1)"), {batch_id_});
        const auto events = consumer_.execute(fmt::format("SELECT ev_data FROM ({}) AS events", query.bytes(0, 0)));
        for (int row = 0; row < events.rows(); ++row) {
            checklist.check_off(events.bytes(row, 0));
        }
    }

    [[nodiscard]] std::string in_schema(const char* sql) const { return fmt::format(fmt::runtime(sql), schema_); }

    std::string schema_;
    std::string insert_;
    std::string batch_id_;
};

}  // namespace

std::unique_ptr<BatchQueue> open_pgq(const std::string& url, const Workload& workload) {
    // insert_event_raw is the C function that insert_event wraps in PL/pgSQL.
    return std::make_unique<Pgq>(url, workload, "pgq",
                                 "SELECT count(pgq.insert_event_raw('millrace_bench', NULL, now(), NULL, NULL, 'm', "
                                 "body, NULL, NULL, NULL, NULL)) FROM unnest($1::text[]) AS body");
}

std::unique_ptr<BatchQueue> open_pgque(const std::string& url, const Workload& workload) {
    return std::make_unique<Pgq>(url, workload, "pgque",
                                 "SELECT cardinality(pgque.send_batch('millrace_bench', 'm', $1::text[]))");
}

}  // namespace bench
