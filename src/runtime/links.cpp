#include "runtime/links.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "core/text.hpp"
#include "core/validation.hpp"

namespace millrace::detail {

void Links::expect_store(std::string_view feature) const {
    if (!store) {
        throw UsageError{fmt::format("{} needs a store, which this back end lacks: add store=URL to its URL", feature)};
    }
}

void Links::expect_delays(std::string_view feature) const {
    if (!capabilities.delays) {
        expect_store(feature);
        throw UsageError{fmt::format("{} needs delays, which this back end lacks", feature)};
    }
}

void Links::expect_support(const Retry& retry) const {
    if (retry.attempts > 1 && retry.first_delay > Duration::zero()) {
        expect_delays("a retry policy that waits");
    }
}

QueueOptions Links::declare_plain_queue(std::string_view name, const QueueOptions* options, Instant deadline) const {
    if (store && store->get(std::string{ordered_queue_records}.append(name), deadline)) {
        throw UsageError{quoted(name) + " is an ordered queue, not a plain one"};
    }
    return transport->declare(name, options, deadline);
}

void Links::sleep(Duration duration) const {
    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock{mutex};
    scheduler->wait(lock, never, scheduler->now() + duration, [] { return false; });
}

void Links::update_record(const std::string& key,
                          const std::function<std::string(const std::optional<Store::Record>&)>& edit,
                          Instant deadline) const {
    while (scheduler->now() < deadline) {
        const std::optional<Store::Record> record = store->get(key, deadline);
        const Store::Write write{
            .key = key, .expected = record ? record->version : Store::absent, .value = edit(record)};
        if ((record && record->value == write.value) || store->commit({&write, 1}, random_id(*scheduler), deadline)) {
            return;
        }
    }
    throw Unavailable{"other processes kept changing a record that this one had to change"};
}

}  // namespace millrace::detail
