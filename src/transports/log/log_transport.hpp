#pragma once

#include <memory>
#include <millrace/adapter/driver.hpp>

#include "transports/log/storage.hpp"

namespace millrace::log {

/// Makes queues of a storage's logs.
[[nodiscard]] std::shared_ptr<Transport> make_transport(std::shared_ptr<Storage> storage, const Services& services);

}  // namespace millrace::log
