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
    NoticeHandler notify;            ///< does not block, and may be called from any thread
    std::shared_ptr<Store> store{};  ///< the one that the URL names with `store=`, if any
};

struct BackEnd {
    std::shared_ptr<Transport> transport;
    std::shared_ptr<Store> store{};  ///< null if it is not one
};

/// Opens one kind of back end.
struct Driver {
    BackEnd (*open)(Url& url, const Services& services);
    std::string (*schema)() = nullptr;  ///< null if it has no schema
};

/// Makes Bus::connect open URLs of this scheme with the driver. Throws UsageError if another driver has it.
void register_scheme(std::string_view scheme, const Driver& driver);

/// Throws a UsageError that lists the registered schemes.
[[nodiscard]] Driver driver_for(const Url& url);

/// Each is defined by the target of the same name, such as `millrace::sqlite`.
[[nodiscard]] Driver memory_driver();
[[nodiscard]] Driver sqlite_driver();
[[nodiscard]] Driver postgres_driver();

}  // namespace millrace
