#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "adapter/serial_task.hpp"
#include "core/backoff.hpp"
#include "streams/member.hpp"

namespace millrace::streams {

/// Keeps this process's members of one provider in touch with the store: one commit renews all their leases, and
/// one scan shows them all what the others have done.
class Membership : public std::enable_shared_from_this<Membership> {
public:
    /// Sees each scan begin, and returns what is to be done with its result.
    using Observer = std::function<std::function<void(const Directory&)>()>;

    [[nodiscard]] static std::shared_ptr<Membership> start(std::shared_ptr<const Site> site);
    explicit Membership(std::shared_ptr<const Site> site);

    void observe(Observer observer);

    void add(const std::shared_ptr<Member>& member);

    /// Ends its heartbeats. With `erase` it makes one try at erasing its record, so that others need not wait.
    void remove(const Member& member, bool erase);

    [[nodiscard]] std::vector<std::shared_ptr<Member>> members() const;

    /// Applies to the members of subscriptions, present and future.
    void suspend(bool suspended);

    /// How many scans have begun. A later one sees all that was stored before this call.
    [[nodiscard]] std::uint64_t looks() const noexcept { return looks_; }

    /// Returns looks().
    std::uint64_t look_now();
    void look_again_soon();

    /// Why the store cannot be used now; empty when all is well.
    [[nodiscard]] std::string failure() const;

private:
    struct Entry {
        std::weak_ptr<Member> member;
        std::string written{};  ///< its record, as last stored
        Instant renewed = Instant::min();
    };

    Instant tick();
    [[nodiscard]] Duration heartbeat(std::vector<std::pair<std::shared_ptr<Member>, Instant>>& renewed);
    void erase_the_dead(const Directory& directory) const;

    std::shared_ptr<const Site> site_;
    detail::SerialTask task_;
    detail::Backoff backoff_ = detail::reconnect_backoff;
    Instant not_before_ = Instant::min();
    std::atomic<std::uint64_t> looks_{0};

    std::mutex writing_;  ///< keeps a heartbeat from following the erasing of its record
    mutable std::mutex mutex_;
    std::map<const Member*, Entry> entries_;
    Observer observer_;
    std::string failure_;
    bool suspended_ = false;
};

}  // namespace millrace::streams
