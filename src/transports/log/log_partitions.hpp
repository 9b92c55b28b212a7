#pragma once

#include <millrace/adapter/partitions.hpp>

#include "transports/log/engine.hpp"

namespace millrace::log {

/// Reads logs by position. A log that is read this way has no workers, so its journal stays empty.
class LogPartitions final : public Partitions {
public:
    explicit LogPartitions(Engine& engine) noexcept : engine_{&engine} {}

    Bounds bounds(std::string_view queue, Instant deadline) override;
    std::vector<std::shared_ptr<Block>> read(std::string_view queue, std::uint64_t from, std::size_t max_bytes,
                                             Instant deadline) override;
    std::optional<Timestamp> time_of(std::string_view queue, std::uint64_t sequence, Instant deadline) override;
    std::uint64_t seek_time(std::string_view queue, Timestamp time, Instant deadline) override;
    std::uint64_t seek_bytes(std::string_view queue, std::uint64_t bytes, Instant deadline) override;
    void trim(std::string_view queue, std::uint64_t sequence, Instant deadline) override;
    std::shared_ptr<void> watch(std::string_view queue, std::function<void()> wake, Instant deadline) override;

private:
    [[nodiscard]] LogStatus status(std::string_view queue, Instant deadline);

    template <class Call>
    auto with_log(std::string_view queue, Instant deadline, Call call);

    Engine* engine_;
};

}  // namespace millrace::log
