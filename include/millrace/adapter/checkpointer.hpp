#pragma once

#include <functional>
#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <millrace/adapter/store.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace millrace {

struct CheckpointOptions {
    Duration interval = std::chrono::seconds{1};  ///< the least time between two throttled writes
    /// Whether the first checkpoint lies before the second. If set, the stored one never moves back.
    std::function<bool(std::string_view, std::string_view)> before{};
    /// Asked when someone else's checkpoint is found stored: whether this writer is still entitled to replace it.
    /// Default: yes. A record that was erased is passed as empty.
    std::function<bool(std::string_view)> may_replace{};
};

/// Keeps one reader's progress in one record of a Store. Safe to share between threads; its writes never overlap.
/// After a failed write the checkpoint is still pending, and the next flush tries again.
class Checkpointer {
public:
    Checkpointer(std::shared_ptr<Store> store, std::shared_ptr<Scheduler> scheduler, std::string key,
                 CheckpointOptions options = {});
    Checkpointer(const Checkpointer&) = delete;
    Checkpointer& operator=(const Checkpointer&) = delete;

    /// Makes one short try at a flush. Call flush() first to learn the outcome.
    ~Checkpointer();

    /// The stored checkpoint. This or adopt() must come before the first update.
    std::optional<std::string> load(Instant deadline);

    /// As load(), for a caller that has just read or written the record itself.
    void adopt(const Store::Record& record);

    /// Replaces the pending checkpoint, unless it lies before it. `with` are committed in the same transaction.
    void update(std::string checkpoint, std::vector<Store::Write> with = {});

    /// When flush_if_due() will next write, once there is something to write.
    [[nodiscard]] Instant due() const;
    [[nodiscard]] bool pending() const;

    /// Both return false once `may_replace` has said no: this writer is fenced, and writes no more.
    bool flush(Instant deadline);
    bool flush_if_due(Instant deadline);

    /// Forgets what is pending, and writes no more.
    void abandon();

private:
    std::shared_ptr<Store> store_;
    std::shared_ptr<Scheduler> scheduler_;
    std::string key_;
    CheckpointOptions options_;

    std::mutex writing_;
    mutable std::mutex mutex_;
    std::optional<std::uint64_t> version_;
    std::optional<std::string> latest_;
    std::vector<Store::Write> with_;
    std::uint64_t updates_ = 0;
    std::uint64_t written_ = 0;
    Instant due_ = Instant::min();
    bool fenced_ = false;
};

}  // namespace millrace
