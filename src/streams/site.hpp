#pragma once

#include <memory>

#include "runtime/runtime.hpp"
#include "streams/records.hpp"

namespace millrace::streams {

/// Where one provider lives. Of its definition, only the id, the partitions and the mapper cannot change.
struct Site {
    std::shared_ptr<detail::Runtime> runtime;
    Keys keys;
    Definition definition;

    [[nodiscard]] const detail::Links& links() const noexcept { return *runtime->links(); }
    [[nodiscard]] Scheduler& scheduler() const noexcept { return *links().scheduler; }
    [[nodiscard]] Store& store() const noexcept { return *links().store; }
    [[nodiscard]] Instant now() const { return scheduler().now(); }

    /// Null if the back end is not rewindable.
    [[nodiscard]] Partitions* partitions() const { return links().transport->partitions(); }

    /// For a call that background work makes.
    [[nodiscard]] Instant deadline() const { return now() + std::chrono::seconds{10}; }

    [[nodiscard]] bool commit(std::span<const Store::Write> writes, Instant deadline) const {
        return store().commit(writes, random_id(scheduler()), deadline);
    }

    [[nodiscard]] Directory directory(Instant deadline) const {
        return Directory::read(store(), keys, keys.prefix(), definition.partitions, deadline);
    }

    [[nodiscard]] Roster roster(std::string_view name, Instant deadline) const {
        Directory found = Directory::read(store(), keys, keys.subscription(name), definition.partitions, deadline);
        return found.rosters.empty() ? Roster{} : std::move(found.rosters.begin()->second);
    }

    void notify(Notice::Kind kind, std::string text, std::uint64_t first = 0, std::uint64_t count = 0) const {
        links().notices->raise({kind, std::move(text), keys.name(), first, count});
    }
};

}  // namespace millrace::streams
