#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/exchanges.hpp"
#include "runtime/lane.hpp"

namespace millrace::detail {

/// The chunks of one commit, and the batch that they come to once routed.
class Shipment {
public:
    explicit Shipment(std::vector<Parcel> parcels) noexcept : parcels_{std::move(parcels)} {}

    [[nodiscard]] bool empty() const noexcept { return parcels_.empty(); }
    [[nodiscard]] Instant deadline() const;

    /// Whether an earlier send of the batch may have been stored.
    [[nodiscard]] bool in_doubt() const noexcept { return batch_.resend; }
    void mark_in_doubt() noexcept { batch_.resend = true; }

    /// Routes by the bindings as they are now, so one that was stored before a publish holds for it.
    /// A batch that is in doubt stays as it is.
    const SendBatch& prepare(const Exchanges& exchanges, Scheduler& scheduler, Instant deadline);

    /// Adjusts to a queue that had no room, and returns the chunks that must wait for some.
    [[nodiscard]] std::vector<Parcel> meet(const Full& full);

    /// Takes out the chunks whose deadline is not after `time`.
    [[nodiscard]] std::vector<Parcel> take_until(Instant time);

private:
    void add_part(Parcel& parcel, std::string_view queue, FramePtr frame);
    void add_routed(Parcel& parcel, const FramePtr& frame, const RoutingTable& table);
    [[nodiscard]] std::exception_ptr refusal(const Parcel& parcel, std::string_view queue) const;

    std::vector<Parcel> parcels_;
    SendBatch batch_;
    std::vector<std::shared_ptr<Lane>> lanes_;  ///< of each part; with `tables_`, they own the batch's names
    std::map<std::string, RoutingTable, std::less<>> tables_;
    std::map<std::string, QueueOptions, std::less<>> full_;
};

}  // namespace millrace::detail
