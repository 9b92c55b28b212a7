#include <millrace/adapter/driver.hpp>

#include "transports/log/log_transport.hpp"
#include "transports/memory/memory_storage.hpp"
#include "transports/memory/memory_store.hpp"

namespace millrace {

Driver memory_driver() {
    return {.open = [](Url& url, const Services& services) {
        url.expect_no_parameters();
        if (!url.path().empty()) {
            throw UsageError{"write the URL as memory: with nothing after it; each such bus is private"};
        }
        return BackEnd{log::make_transport(std::make_shared<memory::MemoryStorage>(services.scheduler), services),
                       std::make_shared<memory::MemoryStore>(services.scheduler)};
    }};
}

}  // namespace millrace
