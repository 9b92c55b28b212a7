// The commands that look at and administer durable subscriptions. None of them creates anything.

#include <fmt/format.h>

#include <algorithm>
#include <millrace/errors.hpp>
#include <stdexcept>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "json_output.hpp"
#include "start.hpp"
#include "stream_text.hpp"

namespace millrace::tool {
namespace {

/// A stream provider and an ordered queue may have the same name. Throws if neither exists.
std::vector<ProviderStats> existing_providers(const Bus& bus, const std::string& name) {
    std::vector<ProviderStats> providers = bus.provider_stats();
    std::erase_if(providers, [&name](const ProviderStats& each) { return each.name != name; });
    if (providers.empty()) {
        throw std::runtime_error{fmt::format("there is no provider named '{}'; `millrace stats` lists them", name)};
    }
    return providers;
}

class Subscriptions final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("PROVIDER", provider_, "The provider, or an ordered queue");
        arguments.flag("--json", json_, "Print JSON");
    }

    void run(const std::string& url) override {
        std::vector<SubscriptionInfo> all;
        for (const ProviderStats& provider : existing_providers(connect_to_existing(url), provider_)) {
            all.insert(all.end(), provider.subscriptions.begin(), provider.subscriptions.end());
        }
        print(json_ ? json_line(all) : subscription_table(all));
    }

private:
    std::string provider_;
    bool json_ = false;
};

/// A command on one subscription.
class OnSubscription : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("PROVIDER", provider_, "The provider");
        arguments.required("NAME", name_, "The subscription");
    }

protected:
    struct Found {
        SubscriptionInfo subscription;
        bool ordered_queue;
    };

    [[nodiscard]] Found find(const Bus& bus) const {
        for (const ProviderStats& provider : existing_providers(bus, provider_)) {
            if (const auto found = std::ranges::find(provider.subscriptions, name_, &SubscriptionInfo::name);
                found != provider.subscriptions.end()) {
                return {*found, provider.ordered_queue};
            }
        }
        throw std::runtime_error{fmt::format(
            "'{0}' has no subscription named '{1}'; `millrace stream subscriptions {0}` lists them", provider_, name_)};
    }

    /// Throws unless the subscription exists, and is to streams.
    Streams<std::string> open(const Bus& bus) const {
        if (find(bus).ordered_queue) {
            throw UsageError{fmt::format("'{}' is an ordered queue, whose workers can only be resumed", provider_)};
        }
        return bus.streams(provider_, {.direction = Direction::read_only});
    }

    [[nodiscard]] const std::string& provider() const noexcept { return provider_; }
    [[nodiscard]] const std::string& name() const noexcept { return name_; }

private:
    std::string provider_;
    std::string name_;
};

class Seek final : public OnSubscription {
public:
    void declare(Arguments& arguments) override {
        OnSubscription::declare(arguments);
        arguments.required("TO", to_, start_forms);
        arguments.example("millrace stream seek telemetry alarms 1h");
    }

    void run(const std::string& url) override {
        const Start to = parse_start(to_);
        const Bus bus = connect_to_existing(url);
        open(bus).seek(name(), to);
    }

private:
    std::string to_;
};

class Resume final : public OnSubscription {
public:
    void declare(Arguments& arguments) override {
        OnSubscription::declare(arguments);
        arguments.text("KEY", "", key_,
                       "One halted NAMESPACE/KEY, or an ordered queue's key; default: all, and a fault");
        arguments.example("millrace stream resume telemetry alarms device/pump-7");
    }

    void run(const std::string& url) override {
        const Bus bus = connect_to_existing(url);
        const auto [subscription, ordered_queue] = find(bus);
        if (key_ && std::ranges::count(subscription.halted, *key_, &Halted::key) == 0) {
            throw std::runtime_error{
                fmt::format("'{}' is not halted; `millrace stream subscriptions {}` lists what is", *key_, provider())};
        }
        if (ordered_queue) {
            bus.ordered_queue(provider()).resume(key_);
        } else {
            open(bus).resume(name(), key_);
        }
    }

private:
    std::optional<std::string> key_;
};

class Unsubscribe final : public OnSubscription {
public:
    void run(const std::string& url) override {
        const Bus bus = connect_to_existing(url);
        open(bus).unsubscribe(name());
    }
};

const Registration<Subscriptions> subscriptions{"stream subscriptions", "List a provider's durable subscriptions"};
const Registration<Seek> seek{"stream seek", "Move a subscription forward or back"};
const Registration<Resume> resume{"stream resume", "Let a subscription's halted streams try again"};
const Registration<Unsubscribe> unsubscribe{"stream unsubscribe",
                                            "Remove a subscription, with its checkpoints and saved state"};

}  // namespace
}  // namespace millrace::tool
