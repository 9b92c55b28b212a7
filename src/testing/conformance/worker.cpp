#include "testing/conformance/worker.hpp"

namespace millrace::conformance {

Worker::Worker(const Rig& rig, Duration lease)
    : receiver_{rig.transport().receive("jobs", {lease, [woken = woken_] { *woken = true; }})} {}

Credit Worker::credit(std::uint32_t messages) {
    return {.messages = messages, .bytes = std::size_t{1} << 20U, .idle = messages, .isolate = true, .look = true};
}

Turn Worker::turn(const Settlement& settlement, const Credit& credit) {
    *woken_ = false;
    return receiver_->turn(settlement, credit, deadline());
}

Worker::Haul Worker::look(const Credit& credit) {
    Haul haul{.deliveries = turn({}, credit).deliveries};
    for (const Delivery& delivery : haul.deliveries) {
        std::uint64_t number = delivery.first;
        for (const Slice& slice : delivery.slices) {
            for (std::uint32_t index = slice.first; index < slice.first + slice.count; ++index) {
                haul.bodies.emplace_back(slice.frame->message(index).body());
                haul.ranges.push_back({delivery.receipt, number++, 1});
            }
        }
    }
    return haul;
}

Worker::Haul Worker::take(const Credit& credit, Where where) {
    Haul haul;
    eventually(
        "a turn delivers",
        [&] {
            haul = look(credit);
            return !haul.bodies.empty();
        },
        where);
    return haul;
}

}  // namespace millrace::conformance
