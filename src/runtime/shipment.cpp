#include "runtime/shipment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

template <class Predicate>
std::vector<Parcel> extract(std::vector<Parcel>& parcels, Predicate leaves) {
    std::vector<Parcel> left;
    std::vector<Parcel> kept;
    for (Parcel& parcel : parcels) {
        (leaves(parcel) ? left : kept).push_back(std::move(parcel));
    }
    parcels = std::move(kept);
    return left;
}

std::exception_ptr unroutable(std::string_view exchange, std::string_view routing_key) {
    return std::make_exception_ptr(Refused{
        Refused::Reason::unroutable, fmt::format("no binding of the exchange {} matches the message (routing key {})",
                                                 quoted(exchange), quoted(routing_key))});
}

}  // namespace

Instant Shipment::deadline() const {
    return std::ranges::min(parcels_, {}, [](const Parcel& parcel) { return parcel.chunk->deadline(); })
        .chunk->deadline();
}

const SendBatch& Shipment::prepare(const Exchanges& exchanges, Scheduler& scheduler, Instant deadline) {
    if (in_doubt()) {
        return batch_;
    }
    batch_ = {.parts = {}, .id = random_id(scheduler)};
    lanes_.clear();
    tables_.clear();
    for (Parcel& parcel : parcels_) {
        const Destination& destination = parcel.lane->destination;
        parcel.failures = {};
        if (!destination.is_exchange) {
            parcel.failures.rest = refusal(parcel, destination.name);
            if (parcel.failures.rest == nullptr) {
                add_part(parcel, destination.name, parcel.chunk->frame());
            }
            continue;
        }
        auto table = tables_.find(destination.name);
        if (table == tables_.end()) {
            table = tables_.emplace(destination.name, exchanges.load(destination.name, deadline)).first;
        }
        add_routed(parcel, parcel.chunk->frame(), table->second);
    }
    return batch_;
}

void Shipment::add_part(Parcel& parcel, std::string_view queue, FramePtr frame) {
    const Destination& destination = parcel.lane->destination;
    const bool spill = !destination.waits() && !destination.due.deferred() && full_.contains(queue);
    batch_.parts.push_back({queue, std::move(frame), destination.due, spill});
    lanes_.push_back(parcel.lane);
}

void Shipment::add_routed(Parcel& parcel, const FramePtr& frame, const RoutingTable& table) {
    std::map<std::string_view, std::vector<std::uint32_t>> taken;
    std::vector<std::string_view> queues;
    for (std::uint32_t index = 0; index < frame->count(); ++index) {
        const RawMessage message = frame->message(index);
        table.route(message, queues);
        std::exception_ptr failure =
            queues.empty() ? unroutable(parcel.lane->destination.name, message.routing_key()) : nullptr;
        for (auto queue = queues.begin(); queue != queues.end() && failure == nullptr; ++queue) {
            failure = refusal(parcel, *queue);
        }
        if (failure != nullptr) {
            parcel.failures.single.emplace(index, std::move(failure));
            continue;
        }
        for (const std::string_view queue : queues) {
            taken[queue].push_back(index);
        }
    }
    for (const auto& [queue, indexes] : taken) {
        if (indexes.size() == frame->count()) {
            add_part(parcel, queue, frame);
            continue;
        }
        FrameBuilder builder;
        for (const std::uint32_t index : indexes) {
            builder.copy(*frame, index);
        }
        add_part(parcel, queue, builder.finish());
    }
}

std::exception_ptr Shipment::refusal(const Parcel& parcel, std::string_view queue) const {
    const Destination& destination = parcel.lane->destination;
    const auto full = full_.find(queue);
    if (full == full_.end() || full->second.when_full != WhenFull::reject || destination.source == Source::move ||
        destination.due.deferred()) {
        return nullptr;
    }
    return std::make_exception_ptr(
        Refused{Refused::Reason::queue_full,
                fmt::format("the queue {} is full: its limit is {} bytes", quoted(queue), full->second.max_bytes)});
}

std::vector<Parcel> Shipment::meet(const Full& full) {
    batch_.resend = false;
    full_.insert_or_assign(full.queue, full.options);
    std::set<const Lane*> waiting;
    for (std::size_t index = 0; index < batch_.parts.size(); ++index) {
        const SendBatch::Part& part = batch_.parts[index];
        if (part.queue == full.queue && !part.due.deferred() && full.options.when_full != WhenFull::reject &&
            lanes_[index]->destination.waits()) {
            waiting.insert(lanes_[index].get());
        }
    }
    return extract(parcels_, [&waiting](const Parcel& parcel) { return waiting.contains(parcel.lane.get()); });
}

std::vector<Parcel> Shipment::take_until(Instant time) {
    if (time == Instant::max()) {
        return std::exchange(parcels_, {});
    }
    return extract(parcels_, [time](const Parcel& parcel) { return parcel.chunk->deadline() <= time; });
}

}  // namespace millrace::detail
