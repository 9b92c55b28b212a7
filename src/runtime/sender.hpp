#pragma once

#include <memory>
#include <optional>
#include <string>

#include "adapter/serial_task.hpp"
#include "runtime/send_queue.hpp"
#include "runtime/shipment.hpp"

namespace millrace::detail {

/// Commits what has gathered in the send queue, one batch at a time, and sees each through outages to its end:
/// confirmed, refused or unknown.
class Sender {
public:
    Sender(std::shared_ptr<const Links> links, SendQueue& queue, const Exchanges& exchanges);
    void start(std::weak_ptr<void> owner);

    void wake() { task_.request(); }

    /// As wake(), but an idle sender's commit is made on this thread, which saves two hand-offs.
    void lend_this_thread() { task_.run_here_if_idle(); }

    /// `listener` runs on the sending thread, and must not block.
    void tell_of_full_queues(std::function<void(std::string_view)> listener);

private:
    void on_full(std::string_view queue);
    Instant round();
    void expire(Instant now);
    void attempt(Instant now);
    void try_later(const Error& error);
    void finish(std::vector<Parcel> parcels, const std::exception_ptr& failure);

    std::shared_ptr<const Links> links_;
    SendQueue* queue_;
    const Exchanges* exchanges_;
    SerialTask task_;

    std::optional<Shipment> shipment_;
    Backoff backoff_ = reconnect_backoff;
    Instant not_before_ = Instant::min();
    std::string trouble_;

    std::mutex listener_mutex_;
    std::function<void(std::string_view)> listener_;
};

}  // namespace millrace::detail
