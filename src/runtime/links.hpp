#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <millrace/adapter/driver.hpp>
#include <millrace/errors.hpp>
#include <millrace/retry.hpp>

#include "core/backoff.hpp"
#include "runtime/notices.hpp"

namespace millrace::detail {

/// What every part of the runtime needs to reach.
struct Links {
    std::shared_ptr<Scheduler> scheduler;
    std::shared_ptr<Notices> notices;
    std::shared_ptr<Transport> transport;
    std::shared_ptr<Store> store;
    Capabilities capabilities;

    /// Makes a call that is safe to repeat, and repeats it through an outage for as long as `patience`.
    template <class Call>
    auto retrying(Duration patience, Duration timeout, Call call) const {
        transport->check_caller();
        const Instant began = scheduler->now();
        for (Backoff backoff = reconnect_backoff;;) {
            const Duration pause = backoff.next();
            const auto late = [&] { return scheduler->now() + pause >= began + std::min(patience, timeout); };
            try {
                return call(began + timeout);
            } catch (const Unavailable&) {
                if (late()) {
                    throw;
                }
            } catch (const OutcomeUnknown&) {
                if (late()) {
                    throw;
                }
            }
            sleep(pause);
        }
    }

    /// Throws a UsageError that names `feature` if there is no store.
    void expect_store(std::string_view feature) const;

    void expect_delays(std::string_view feature) const;
    void expect_support(const Retry& retry) const;

    /// As Transport::declare, but refuses the name of an ordered queue.
    QueueOptions declare_plain_queue(std::string_view name, const QueueOptions* options, Instant deadline) const;

    void sleep(Duration duration) const;

    /// Sets a record to what `edit` makes of it, and starts over if someone else wrote it meanwhile.
    void update_record(const std::string& key,
                       const std::function<std::string(const std::optional<Store::Record>&)>& edit,
                       Instant deadline) const;
};

}  // namespace millrace::detail
