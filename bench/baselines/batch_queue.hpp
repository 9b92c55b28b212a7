#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "harness/checklist.hpp"
#include "harness/payloads.hpp"
#include "harness/trials.hpp"

namespace bench {

struct Workload {
    const Payloads& payloads;
    std::size_t batch_size;
};

/// A queue that Millrace is compared with, new and empty. One thread may send while another receives.
class BatchQueue {
public:
    virtual ~BatchQueue() = default;

    /// Publishes a batch, numbered from `first`, in one durable commit.
    virtual void send(std::uint64_t first) = 0;

    /// In one durable commit, acknowledges what the last call took and takes what is next, if anything.
    virtual void receive(Checklist& checklist) = 0;
};

using OpenQueue = std::function<std::unique_ptr<BatchQueue>(const Workload&)>;

/// Adds a trial for each way to schedule the publisher and the consumer.
void add_trials(Sweep& sweep, const std::string& name, const OpenQueue& open, const Workload& workload);

}  // namespace bench
