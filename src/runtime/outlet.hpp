#pragma once

#include <memory>
#include <millrace/publishing.hpp>
#include <string>

#include "runtime/lane.hpp"

namespace millrace::detail {

class Runtime;

/// What a Publisher points to: it makes a message's envelope, and puts it in the right lane.
class Outlet {
public:
    enum class Mode : std::uint8_t { blocking, batch, async, try_async };

    Outlet(std::shared_ptr<Runtime> runtime, const Destination& destination, std::string_view content_type);

    [[nodiscard]] const std::string& name() const noexcept { return users_->destination.name; }
    [[nodiscard]] Runtime& runtime() const noexcept { return *runtime_; }

    /// Lets batches suit a small queue from the start.
    void set_queue_bytes(std::uint64_t bytes) const;

    [[nodiscard]] Sent submit(std::string_view body, const PublishOptions* options, Mode mode) const;

private:
    [[nodiscard]] Draft draft(std::string_view body, const PublishOptions* options, MessageRef cause) const;
    [[nodiscard]] std::shared_ptr<Lane> deferred_lane(const Lane& plain, const PublishOptions& options) const;

    std::shared_ptr<Runtime> runtime_;
    std::string content_type_;
    std::uint64_t serial_;
    std::shared_ptr<Lane> users_;
    std::shared_ptr<Lane> handlers_;
};

}  // namespace millrace::detail
