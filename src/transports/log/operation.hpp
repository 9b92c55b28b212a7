#pragma once

#include <cstdint>
#include <millrace/adapter/transport.hpp>
#include <string>
#include <string_view>

namespace millrace::log {

/// What a worker writes in a queue's journal. Any operation renews its leases, and writing one twice does no harm.
struct Operation {
    std::uint64_t worker = 0;
    Duration lease{};
    Settlement settlement{};
    std::uint32_t wanted = 0;  ///< the fields of Credit
    std::uint32_t idle = 0;
    bool isolate = false;
    bool leave = false;  ///< gives back all that it holds
    /// Messages below this that nobody holds are gone. With a receipt, only if that still stands.
    std::uint64_t drop_below = 0;
    std::uint64_t drop_receipt = 0;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static Operation decode(std::string_view data);
};

}  // namespace millrace::log
