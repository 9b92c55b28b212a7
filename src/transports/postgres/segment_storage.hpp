#pragma once

#include <memory>
#include <millrace/adapter/driver.hpp>
#include <mutex>

#include "transports/postgres/listener.hpp"
#include "transports/postgres/lone_frames.hpp"
#include "transports/postgres/pool.hpp"
#include "transports/sql/sql_storage.hpp"

namespace millrace::postgres {

struct SegmentOptions {
    bool durable = true;
    bool listens = true;
    bool pooled = false;  ///< it would listen, but for a pooler
    Duration rest{};      ///< how long an unused segment waits to be truncated
};

/// Logs in a ring of append-only tables. Each call is one function of the schema, and one round trip.
class SegmentStorage final : public sql::SqlStorage {
public:
    SegmentStorage(const std::shared_ptr<Pool>& pool, Address address, Services services, SegmentOptions options);

    [[nodiscard]] Traits traits() const override;
    void remove(log::LogId id, Instant deadline) override;
    std::optional<log::LogInfo> append(const log::Append& append, Instant deadline) override;
    void read(log::LogId id, log::Range range, std::size_t max_bytes, const log::FrameVisitor& visit,
              Instant deadline) override;
    log::JournalReply journal(log::LogId id, const log::JournalCall& call, Instant deadline) override;
    void trim(log::LogId id, const log::Trim& trim, Instant deadline) override;
    log::Relayed relay(log::LogId id, Instant deadline) override;
    log::Upkeep tidy(bool closing, Instant deadline) override;
    std::optional<std::vector<log::Pulse>> poll(std::span<const log::LogId> logs, Instant deadline) override;
    void announce(std::span<const log::Announcement> changes, Instant deadline) override;
    void listen(std::function<void(log::Announcement)> heard) override;
    [[nodiscard]] bool hears() const override;
    void close() override;
    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override;

private:
    void define(std::string_view name, const QueueOptions& options, bool replace, Instant deadline) override;
    [[nodiscard]] std::optional<log::LogInfo> append_all(const log::Append& append, Instant deadline);

    std::shared_ptr<Pool> pool_;
    Address address_;
    Services services_;
    SegmentOptions options_;
    std::uint64_t self_;
    std::string polled_mark_;
    LoneFrames lone_frames_;

    mutable std::mutex mutex_;
    std::unique_ptr<Listener> listener_;
    bool closed_ = false;
};

}  // namespace millrace::postgres
