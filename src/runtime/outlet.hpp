#pragma once

#include <functional>
#include <memory>
#include <millrace/publishing.hpp>
#include <string>
#include <vector>

#include "runtime/send_queue.hpp"

namespace millrace::detail {

class Runtime;

/// What a Publisher points to: it makes a message's envelope, and puts it in the right lane.
class Outlet {
public:
    enum class Mode : std::uint8_t { blocking, batch, async, try_async };

    struct Plan {
        std::string name;
        std::vector<Destination> destinations;  ///< one for each partition
        PayloadKind kind;
        std::function<std::uint32_t(std::string_view)> partition_of{};  ///< set if messages go by key
        std::string refusal{};                                          ///< if set, why nothing may be published
    };

    Outlet(std::shared_ptr<Runtime> runtime, Plan plan);

    [[nodiscard]] const std::string& name() const noexcept { return plan_.name; }
    [[nodiscard]] Runtime& runtime() const noexcept { return *runtime_; }
    [[nodiscard]] std::uint32_t partition_of(std::string_view key) const { return plan_.partition_of(key); }

    /// Lets batches suit a small queue from the start.
    void set_queue_bytes(std::uint64_t bytes) const;

    [[nodiscard]] Sent submit(const RawPublisher& from, std::string_view body, const PublishOptions* options,
                              Mode mode) const;

    /// Blocking, and in one frame. `first_fields` begin each message's own.
    [[nodiscard]] Sent submit_together(const RawPublisher& from, std::span<const Encoded> messages,
                                       std::string_view first_fields) const;

private:
    struct Lanes {
        std::shared_ptr<Lane> users;
        std::shared_ptr<Lane> handlers;
    };

    [[nodiscard]] std::string_view write_fields(std::string& fields, const RawPublisher& from,
                                                const PublishOptions* options, MessageRef cause) const;
    [[nodiscard]] Sent enqueue(std::uint32_t partition, std::span<const Draft> drafts, const PublishOptions* options,
                               Mode mode) const;
    [[nodiscard]] std::shared_ptr<Lane> deferred_lane(const Lane& plain, const PublishOptions& options) const;

    std::shared_ptr<Runtime> runtime_;
    Plan plan_;
    Letterhead letterhead_;
    std::vector<Lanes> lanes_;
};

}  // namespace millrace::detail
