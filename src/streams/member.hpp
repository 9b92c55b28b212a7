#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "adapter/serial_task.hpp"
#include "core/backoff.hpp"
#include "runtime/activity.hpp"
#include "streams/tenure.hpp"

namespace millrace::streams {

class Membership;

/// The store's records as one member is to act on them.
struct View {
    std::shared_ptr<const Directory> directory;
    std::uint64_t look;  ///< the number of the scan; see Membership::looks
    Instant renewed;     ///< no later than this member's last heartbeat before that
};

/// This process's part in one subscription: which partitions it reads, and their checkpoints. A durable one takes its
/// fair share on leases. Any other reads every partition, and keeps its cursors in memory.
class Member final : public detail::Activity, public std::enable_shared_from_this<Member> {
public:
    struct Terms {
        std::string name;                   ///< empty if nothing of it is stored
        std::uint64_t subscription_id = 0;  ///< zero if there is no record of it, as for Keys::agents
        bool leased = false;
        std::vector<std::uint32_t> partitions;
        std::map<std::uint32_t, Cursor> cursors{};  ///< where it begins, if it is not leased
        Duration lease{};
        Duration checkpoint_interval{};
        Duration maturity{};
        std::vector<std::uint32_t> fixed{};
        bool suspended = false;
    };

    /// What the member runs on its partitions.
    class Tenant {
    public:
        virtual ~Tenant() = default;

        /// May block, and throw what the back end throws.
        [[nodiscard]] virtual std::shared_ptr<Shard> open(std::uint32_t partition, const Cursor& cursor) = 0;

        /// The lease is good until then. It is not, until this is first called.
        virtual void valid_until(Instant time) = 0;

        virtual void join() {}
    };

    Member(std::shared_ptr<const Site> site, std::shared_ptr<Membership> membership, Terms terms);
    void start(std::shared_ptr<Tenant> tenant);

    void stop() override;
    void abandon() override;
    bool wait_until_ended(Instant deadline) override;
    [[nodiscard]] bool ended_cleanly() const override;
    void join() override { tenant_->join(); }

    [[nodiscard]] const Terms& terms() const noexcept { return terms_; }
    [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

    // From shards.

    /// Something is to be saved: promptly if events were handled, at leisure if only passed over.
    void note_progress(bool handled);

    /// A shard has gone quiet, or has something that should be saved at once.
    void hurry();

    /// Stops the subscription in every process.
    void fault(std::string reason);

    // From the provider and from users.

    void offer(View view);
    void wait_for_view(std::uint64_t after_look, Instant deadline);
    void resume(std::optional<std::string_view> key);

    /// While suspended it owns nothing. It does not wait, and returns whether that is a change.
    bool suspend(bool suspended);
    bool wait_until_vacant(Instant deadline);

    /// Returns whether the progress made before the call became durable by the deadline.
    bool checkpoint(Instant deadline);

    /// What its heartbeat is to say; nothing if it should have none.
    [[nodiscard]] std::optional<MemberRecord> presence(Instant now) const;

    struct Status {
        std::vector<std::uint32_t> partitions{};
        bool expecting = true;  ///< a partition that should be its own is not yet
        std::string fault{};
        std::string failure{};
    };

    [[nodiscard]] Status status() const;

private:
    /// What other threads have asked for.
    struct Inbox {
        std::optional<View> view{};
        std::vector<std::optional<std::string>> resumptions{};
        std::string fault{};
        std::uint64_t checkpoints_asked = 0;
        Instant checkpoint_at = Instant::max();
        bool suspended = false;
        bool stopping = false;
        bool abandoned = false;
    };

    Instant step();
    [[nodiscard]] Instant work(Inbox& inbox);
    void follow(const View& view, bool willing);
    void take_over(const View& view, const Roster& roster, std::uint32_t partition);
    void disown(const Store::Record& stored) const;
    void renew(const View& view, bool willing);
    void take_resumptions(const Roster& roster);
    void open_locally();
    [[nodiscard]] Instant step_tenures(const Inbox& inbox, bool checkpoint);
    void end(bool clean);
    template <class Change>
    void ask(Change change);

    std::shared_ptr<const Site> site_;
    std::shared_ptr<Membership> membership_;
    Terms terms_;
    std::uint64_t id_;
    Instant born_;
    detail::SerialTask task_;
    std::shared_ptr<Tenant> tenant_;

    // Touched only by step().
    std::map<std::uint32_t, Tenure> tenures_;
    std::map<std::uint32_t, Cursor> cursors_;
    std::vector<std::optional<std::string>> resumptions_;  ///< asked for, and waiting for its partitions to be open
    std::string fault_;
    std::string unreported_fault_;
    std::string removal_;
    std::uint64_t faulted_in_look_ = 0;
    Instant not_before_ = Instant::min();
    detail::Backoff backoff_ = detail::reconnect_backoff;
    Instant leased_until_ = Instant::max();  ///< as of the last view, if it then owned a partition
    std::uint64_t checkpoints_begun_ = 0;
    bool checkpoint_spoilt_ = false;  ///< progress was thrown away while one that was asked for was under way
    bool expecting_ = true;
    bool lost_work_ = false;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    Inbox inbox_;
    Status status_;
    Instant checkpointed_at_ = Instant::min();
    std::uint64_t checkpoints_done_ = 0;
    std::uint64_t checkpoints_failed_ = 0;
    std::uint64_t last_look_ = 0;
    bool vacant_ = false;
    bool ended_ = false;
    bool clean_ = false;
};

}  // namespace millrace::streams
