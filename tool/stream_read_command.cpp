#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <millrace/errors.hpp>
#include <mutex>
#include <stdexcept>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "json_output.hpp"
#include "printer.hpp"
#include "signals.hpp"
#include "start.hpp"
#include "text.hpp"
#include "watch.hpp"

namespace millrace::tool {
namespace {

using namespace std::chrono_literals;
using Line = Event<std::string_view>;
using Provider = Streams<std::string_view>;

class StreamRead final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("PROVIDER", provider_, "The provider, which is created if need be");
        arguments.required("STREAMS", streams_, "NAMESPACE/KEY for one stream, or NAMESPACE for all of its streams");
        arguments.value(
            "--from", "START", [this](const std::string& text) { from_ = parse_start(text); },
            fmt::format("{}; default: first", start_forms));
        arguments.text("--as", "NAME", name_, "Read as this durable subscription, which goes on where it left off");
        arguments.count("--count", options_.limit, "Exit after this many events");
        watch_.declare(arguments);
        arguments.duration("--lease", options_.lease,
                           "With --as: if this process dies, others take over after this long; default: 15s");
        arguments.flag("--json", json_, "Print one JSON object a line, with the stream, position and envelope");
        arguments.example("millrace stream read telemetry device/pump-7 --from 1h --idle 2s");
    }

    void run(const std::string& url) override {
        if (name_ && name_->empty()) {
            throw UsageError{"--as needs a name"};
        }
        Bus bus = connect(url);
        const Provider provider = bus.streams<std::string_view>(provider_, {.direction = Direction::read_only});
        catch_interruptions();
        Subscription subscription = subscribe(provider);
        const Ending ending = follow(provider, subscription);
        const bool stopped = ending != Ending::finished || printer_.finished();
        wind_down(subscription);
        const SubscriptionStats stats = subscription.stats();
        bus.close();

        printer_.throw_if_failed(name_ ? "; the subscription keeps what was not written" : "");
        if (end_ && end_->error) {
            throw std::runtime_error{failure_of(*end_)};
        }
        if (!stopped && !end_ && stats.delivered != options_.limit) {
            throw std::runtime_error{"cannot read on: " + stats.failure};
        }
        if (stats.missed > 0) {
            throw std::runtime_error{counted(stats.missed, "event") + " could not be read"};
        }
    }

private:
    static std::string failure_of(const StreamEnd& end) {
        return fmt::format("the stream {} failed: {}", end.stream.to_string(), end.error.value_or(""));
    }

    [[nodiscard]] std::optional<SubscriptionInfo> stored(const Provider& provider) const {
        std::vector<SubscriptionInfo> all = provider.subscriptions();
        const auto found = std::ranges::find(all, name_.value_or(""), &SubscriptionInfo::name);
        return found == all.end() ? std::nullopt : std::optional{std::move(*found)};
    }

    Subscription subscribe(const Provider& provider) {
        const bool one_stream = streams_.find('/') != std::string::npos;
        const Selector selector = one_stream ? Selector::stream(StreamId::parse(streams_)) : Selector::ns(streams_);
        if (const auto existing = name_ ? stored(provider) : std::nullopt; existing && existing->selector == selector) {
            check_existing(*existing);
        }
        options_.from = from_.value_or(Start::first());
        options_.on_end = [this, one_stream](const StreamEnd& end) {
            if (one_stream) {
                end_ = end;
            } else if (end.error) {
                report(failure_of(end));
            }
        };
        return provider.subscribe_batch(
            selector, name_.value_or(""),
            [this](std::span<const Line> batch, const std::stop_token& stop) { return write(batch, stop); }, options_);
    }

    void check_existing(const SubscriptionInfo& existing) const {
        const std::string both = fmt::format("{} {}", provider_, existing.name);
        if (!existing.fault.empty()) {
            throw std::runtime_error{
                fmt::format("the subscription is faulted until `millrace stream resume {}`: {}", both, existing.fault)};
        }
        if (from_) {
            report(
                fmt::format("--from is ignored, since '{}' exists and goes on from its checkpoint; to move it, "
                            "run `millrace stream seek {} START`",
                            existing.name, both));
        }
        if (!existing.halted.empty()) {
            report(fmt::format("leaving out {}, halted until `millrace stream resume {}`",
                               counted(existing.halted.size(), "stream"), both));
        }
    }

    /// As watch(), but it is not idle while events wait in a partition that another process holds: that one may be
    /// dead. Asking also proves that the back end is there.
    Ending follow(const Provider& provider, Subscription& subscription) const {
        for (bool told = false;; subscription.wait_for(200ms)) {
            const Ending ending = watch(subscription, watch_, [this] { return printer_.finished(); });
            if (ending != Ending::idle) {
                return ending;
            }
            const std::optional<SubscriptionInfo> info = stored(provider);
            const SubscriptionStats stats = subscription.stats();
            if (!info || !info->halted.empty()) {
                return ending;
            }
            const auto held = std::ranges::find_if(info->partitions, [&stats](const SubscriptionInfo::Partition& each) {
                return each.lag > 0 && std::ranges::count(stats.partitions, each.number) == 0;
            });
            if (held == info->partitions.end() && stats.idle > watch_.idle) {
                return ending;
            }
            if (held != info->partitions.end() && !held->owner.empty() && !std::exchange(told, true)) {
                report(fmt::format("waiting for {} to read partition {}, or to lose its lease", held->owner,
                                   held->number));
            }
        }
    }

    /// A batch that was cut short comes again one event at a time, and then its written part is accepted.
    Ack write(std::span<const Line> batch, const std::stop_token& stop) {
        if (const std::span<const RawEvent> owed = printer_.written().subspan(accepted_again_);
            !owed.empty() && batch.size() == 1 && batch.front().position() == owed.front().position()) {
            ++accepted_again_;
            return Ack::accept();
        }
        const std::lock_guard lock{printing_};
        if (closing_) {
            return Ack::release();
        }
        return json_ ? printer_.print(batch, stop, json_object)
                     : printer_.print(batch, stop, [](const Line& line) { return line.body(); });
    }

    /// Drains, once the checkpoint can cover every line that was written.
    void wind_down(Subscription& subscription) {
        const Instant deadline = std::chrono::steady_clock::now() + default_drain_timeout;
        const auto left = [deadline] {
            return std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
        };
        const auto settled = [this] {
            const std::unique_lock lock{printing_, std::try_to_lock};
            return lock && accepted_again_ == printer_.written().size();
        };
        closing_ = true;
        while (name_ && !settled() && left() > 1s && !subscription.wait_for(1ms)) {
        }
        drain(subscription, std::max<Duration>(left(), 1s));
    }

    std::string provider_;
    std::string streams_;
    std::optional<Start> from_;
    std::optional<std::string> name_;
    SubscribeOptions options_;
    WatchOptions watch_;
    bool json_ = false;

    Printer<RawEvent> printer_;
    std::mutex printing_;
    std::atomic<bool> closing_{false};
    std::atomic<std::size_t> accepted_again_{0};
    std::optional<StreamEnd> end_;
};

const Registration<StreamRead> registration{"stream read", "Print the events of a stream or a namespace, one a line"};

}  // namespace
}  // namespace millrace::tool
