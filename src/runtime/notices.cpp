#include "runtime/notices.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <millrace/handler.hpp>

namespace millrace::detail {
namespace {

void log_notice(const Notice& notice) {
    // Not registered with spdlog, which the application may be using, and never destroyed, since a bus may be static.
    static auto* const logger = new spdlog::logger{"millrace", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    const bool routine = notice.kind == Notice::Kind::reconnected || notice.kind == Notice::Kind::polling;
    logger->log(routine ? spdlog::level::info : spdlog::level::warn, "{}{}{}", notice.queue,
                notice.queue.empty() ? "" : ": ", notice.text);
}

}  // namespace

Notices::Notices(std::shared_ptr<Scheduler> scheduler, NoticeHandler handler)
    : scheduler_{std::move(scheduler)},
      handler_{std::make_shared<const NoticeHandler>(handler ? std::move(handler) : log_notice)} {}

void Notices::raise(Notice notice) const {
    call_back([handler = handler_, notice = std::move(notice)] { (*handler)(notice); });
}

void Notices::call_back(std::function<void()> callback) const {
    if (closed_) {
        call_guarded(callback);
        return;
    }
    scheduler_->post(Scheduler::Pool::callbacks, [callback = std::move(callback)] { call_guarded(callback); });
}

void Notices::back_end_failed(std::string_view why) {
    if (!disconnecting_ && !failing_.exchange(true)) {
        raise({Notice::Kind::disconnected, std::string{why} + " (trying again)"});
    }
}

void Notices::back_end_worked() {
    if (failing_.load(std::memory_order_relaxed) && failing_.exchange(false)) {
        raise({Notice::Kind::reconnected, "the back end is working again"});
    }
}

void call_guarded(const std::function<void()>& callback) {
    try {
        callback();
    } catch (...) {
        log_notice({Notice::Kind::error, "a callback threw: " + current_failure()});
    }
}

}  // namespace millrace::detail
