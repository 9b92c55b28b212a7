#pragma once

#include <memory>
#include <millrace/adapter/scheduler.hpp>
#include <millrace/adapter/store.hpp>
#include <millrace/adapter/transport.hpp>
#include <millrace/adapter/url.hpp>
#include <millrace/notice.hpp>
#include <string>

namespace millrace {

/// What the runtime lends to a back end.
struct Services {
    std::shared_ptr<Scheduler> scheduler;
    NoticeHandler notify;  ///< does not block, and may be called from any thread
};

struct BackEnd {
    std::shared_ptr<Transport> transport;
    std::shared_ptr<Store> store;
};

/// Opens one kind of back end.
struct Driver {
    BackEnd (*open)(Url& url, const Services& services);
    std::string (*schema)() = nullptr;  ///< null if it has no schema
};

/// Each is defined by the target of the same name, such as `millrace::sqlite`.
[[nodiscard]] Driver memory_driver();
[[nodiscard]] Driver sqlite_driver();
[[nodiscard]] Driver postgres_driver();

}  // namespace millrace
