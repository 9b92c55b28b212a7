#include "runtime/runtime.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "core/check.hpp"
#include "core/validation.hpp"
#include "runtime/handling.hpp"

namespace millrace::detail {
namespace {

std::string origin_of(const BusOptions& options) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    return (options.service.empty() ? program_invocation_short_name : options.service) + '@' + host.data();
}

PublishLimits within(PublishLimits limits, const Capabilities& capabilities) {
    limits.max_message_bytes = std::min(limits.max_message_bytes, capabilities.max_message_bytes);
    return limits;
}

void validate(const BusOptions& options) {
    const PublishLimits& limits = options.publishing;
    validate_range("max_message_bytes", limits.max_message_bytes, 1, std::size_t{256} << 20U);
    validate_range("max_outstanding_messages", limits.max_outstanding_messages, 1, SIZE_MAX);
    validate_range("max_outstanding_bytes", limits.max_outstanding_bytes, 1, SIZE_MAX);
    validate_duration("confirm_timeout", limits.confirm_timeout, Duration{10});
    validate_range("handler_threads", options.handler_threads, 1, 4096);
    if (!options.service.empty()) {
        validate_name("service", options.service);
    }
}

}  // namespace

std::shared_ptr<Runtime> Runtime::start(const Driver& driver, std::string_view url, const BusOptions& options,
                                        std::shared_ptr<Scheduler> scheduler) {
    validate(options);
    Url parsed{url};
    auto notices = std::make_shared<Notices>(scheduler, options.on_notice);
    Services services{scheduler, [notices](const Notice& notice) { notices->raise(notice); }};
    BackEnd beside;
    if (const std::optional<std::string> store_url = parsed.take("store")) {
        Url parsed_store{*store_url};
        beside = driver_for(parsed_store).open(parsed_store, services);
        if (!beside.store) {
            throw UsageError{"the URL's store= names a back end that is not a store"};
        }
        services.store = beside.store;
    }
    BackEnd back_end = driver.open(parsed, services);
    const Capabilities capabilities = back_end.transport->capabilities();
    auto runtime = std::make_shared<Runtime>(
        std::make_shared<const Links>(Links{std::move(scheduler), std::move(notices), std::move(back_end.transport),
                                            beside.store ? beside.store : back_end.store, capabilities}),
        options);
    runtime->store_transport_ = std::move(beside.transport);
    runtime->sender_.start(runtime);
    return runtime;
}

Runtime::Runtime(std::shared_ptr<const Links> links, const BusOptions& options)
    : links_{std::move(links)},
      options_{options},
      origin_{origin_of(options)},
      send_queue_{links_, within(options.publishing, links_->capabilities), origin_},
      exchanges_{links_},
      sender_{links_, send_queue_, exchanges_} {}

Instant Runtime::deadline_after(Duration timeout) const {
    return links_->scheduler->now() + std::clamp(timeout, Duration::zero(), max_duration);
}

std::vector<QueueStats> Runtime::describe(std::optional<std::string_view> queue) const {
    std::vector<QueueStats> queues =
        inspect([&](Instant deadline) { return links_->transport->describe(queue, deadline); });
    std::erase_if(queues, [](const QueueStats& stats) { return stats.name.starts_with(partition_prefix); });
    return queues;
}

void Runtime::enlist(std::shared_ptr<Activity> activity) {
    const std::lock_guard lock{mutex_};
    if (closing_) {
        throw UsageError{"the bus is closed"};
    }
    activities_.push_back(std::move(activity));
}

void Runtime::discharge(const Activity& activity) {
    const std::lock_guard lock{mutex_};
    std::erase_if(activities_, [&activity](const auto& each) { return each.get() == &activity; });
}

std::shared_ptr<Agent> Runtime::pulling_agent(const std::string& queue, Duration lease,
                                              const std::function<std::shared_ptr<Agent>()>& start) {
    const std::lock_guard lock{starting_mutex_};
    std::weak_ptr<Agent>& known = pulling_[{queue, lease}];
    std::shared_ptr<Agent> agent = known.lock();
    if (!agent) {
        known = agent = start();
    }
    return agent;
}

std::shared_ptr<Activity> Runtime::upper_layer(const std::function<std::shared_ptr<Activity>()>& start) {
    const std::lock_guard lock{starting_mutex_};
    std::shared_ptr<Activity> layer = upper_layer_.lock();
    if (!layer) {
        upper_layer_ = layer = start();
        enlist(layer);
    }
    return layer;
}

void Runtime::flush() {
    if (const std::exception_ptr failure = send_queue_.flush()) {
        std::rethrow_exception(failure);
    }
}

bool Runtime::close(Duration drain_timeout) {
    if (const Handling* handling = Handling::current(); handling != nullptr && handling->bus == this) {
        throw UsageError{"a handler cannot close its own bus"};
    }
    const Instant deadline = deadline_after(drain_timeout);
    std::vector<std::shared_ptr<Activity>> activities;
    {
        const std::lock_guard lock{mutex_};
        closing_ = true;
        activities.swap(activities_);
    }
    const bool clean = drain(activities, deadline);
    send_queue_.close();
    const std::exception_ptr failure = send_queue_.flush();
    if (!closed_.exchange(true)) {
        links_->notices->disconnecting();
        links_->transport->close();
        if (store_transport_) {
            store_transport_->close();
        }
    }
    if (failure != nullptr) {
        std::rethrow_exception(failure);
    }
    return clean;
}

void Runtime::shut_down() noexcept {
    const Handling* handling = Handling::current();
    check(handling == nullptr || handling->bus != this, "a handler must not destroy its own Bus");
    try {
        close(default_drain_timeout);
    } catch (...) {
        links_->notices->raise({Notice::Kind::publish_failed, "when the bus was destroyed: " + current_failure()});
    }
    links_->scheduler->shut_down();
    links_->notices->close();
}

void Runtime::expect_open() const {
    if (closed_) {
        throw UsageError{"the bus is closed"};
    }
}

}  // namespace millrace::detail
