#pragma once

#include <atomic>
#include <memory>
#include <millrace/adapter/driver.hpp>
#include <millrace/bus.hpp>

namespace millrace::test {

/// One bus's connection to a SharedMemory.
struct Line {
    std::atomic<bool> cut{false};       ///< calls to the store fail, so to others the process is dead
    std::atomic<int> lost_replies{0};   ///< this many commits take effect and then throw
    std::atomic<std::size_t> bytes{0};  ///< that it has written to the store
};

/// A memory back end that several buses share, as processes share a database.
class SharedMemory {
public:
    /// With `shared`, the buses run on that scheduler too. Otherwise each has threads of its own.
    SharedMemory(std::shared_ptr<Scheduler> scheduler, bool shared);
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    Bus connect(const BusOptions& options, std::shared_ptr<Line> line = std::make_shared<Line>()) const;

private:
    std::shared_ptr<Scheduler> scheduler_;
    bool shared_;
    BackEnd back_end_;
};

}  // namespace millrace::test
