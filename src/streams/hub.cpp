#include "streams/hub.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "core/text.hpp"
#include "core/validation.hpp"
#include "streams/report.hpp"

namespace millrace::streams {
namespace {

using detail::quoted;

void validate(const Keys& keys, const StreamOptions& options) {
    detail::validate_name(keys.ordered_queue() ? "queue" : "provider", keys.name());
    detail::validate_name("mapper", options.mapper.name);
    detail::validate_range("partitions", options.partitions.value_or(1), 1, 1024);
    detail::validate_range("max_bytes", options.max_bytes.value_or(1), 1, INT64_MAX / 2);
    detail::validate_duration("retention", options.retention.value_or(Duration{}));
    if (static_cast<bool>(options.mapper.map) == (options.mapper.name == Mapper{}.name)) {
        throw UsageError{"a mapper of your own needs both a function and a name of its own"};
    }
}

std::function<std::uint32_t(std::string_view)> mapping(const Mapper& mapper, std::uint32_t partitions) {
    if (!mapper.map) {
        return [partitions](std::string_view key) {
            return static_cast<std::uint32_t>(XXH3_64bits(key.data(), key.size()) % partitions);
        };
    }
    return [map = mapper.map, partitions](std::string_view key) {
        const std::uint32_t partition = map(key, partitions);
        detail::validate_range("the mapper's partition", partition, 0, partitions - 1);
        return partition;
    };
}

}  // namespace

std::shared_ptr<Hub> Hub::of(const std::shared_ptr<detail::Runtime>& runtime) {
    runtime->links()->expect_store("a stream or an ordered queue");
    return std::static_pointer_cast<Hub>(runtime->upper_layer([&runtime] {
        auto hub = std::make_shared<Hub>(runtime);
        runtime->sender().tell_of_full_queues([weak = std::weak_ptr{hub}](std::string_view queue) {
            const auto self = weak.lock();
            for (const auto& provider : self ? self->providers() : std::vector<std::shared_ptr<Provider>>{}) {
                const std::string first = provider->site().keys.queue(0);
                if (queue.starts_with(std::string_view{first}.substr(0, first.size() - 1))) {
                    provider->keep_house();
                }
            }
        });
        return hub;
    }));
}

Hub::Hub(std::shared_ptr<detail::Runtime> runtime)
    : runtime_{std::move(runtime)},
      reading_{runtime_->options().stream_cache, std::make_shared<ReaderPool>(runtime_->links()->scheduler),
               runtime_->options().stream_cache_bytes} {
    if (!reading_.cache) {
        reading_.cache = make_stream_cache(reading_.budget);
    }
}

std::shared_ptr<const Gateway> Hub::open(const Keys& keys, const StreamOptions& options, detail::PayloadKind kind) {
    validate(keys, options);
    const Definition definition = runtime_->change([&](Instant deadline) { return define(keys, options, deadline); });
    std::shared_ptr<Provider> provider;
    {
        const std::lock_guard lock{mutex_};
        std::shared_ptr<Provider>& known = providers_[keys.definition()];
        if (!known) {
            known = Provider::start(std::make_shared<const Site>(Site{runtime_, keys, definition}), reading_);
        }
        provider = known;
    }
    detail::Outlet::Plan plan{keys.name(), {}, kind, mapping(options.mapper, definition.partitions)};
    for (std::uint32_t partition = 0; partition < definition.partitions; ++partition) {
        plan.destinations.push_back({.name = keys.queue(partition), .ordered = true});
    }
    if (options.direction == Direction::read_only) {
        plan.refusal = fmt::format("the provider {} was opened read-only", quoted(keys.name()));
    } else {
        provider->keep_house();
    }
    const auto outlet = std::make_shared<detail::Outlet>(runtime_, std::move(plan));
    outlet->set_queue_bytes(definition.max_bytes);
    return std::make_shared<const Gateway>(Gateway{provider, outlet, options.direction});
}

// The partitions are declared before the definition is stored, so whoever finds it finds them.
Definition Hub::define(const Keys& keys, const StreamOptions& options, Instant deadline) const {
    const detail::Links& links = *runtime_->links();
    Definition definition;
    const auto edit = [&](const std::optional<Store::Record>& stored) {
        definition = stored ? Definition::decode(stored->value)
                            : Definition{random_id(*links.scheduler),
                                         options.partitions.value_or(Definition{}.partitions), options.mapper.name};
        if (options.partitions.value_or(definition.partitions) != definition.partitions ||
            options.mapper.name != definition.mapper) {
            throw UsageError{
                fmt::format("{} is stored with {} partitions and the mapper {}; any other would strand messages",
                            quoted(keys.name()), definition.partitions, quoted(definition.mapper))};
        }
        if (!stored && keys.ordered_queue() && links.capabilities.inspects &&
            !links.transport->describe(keys.name(), deadline).empty()) {
            throw UsageError{quoted(keys.name()) + " is a plain queue, not an ordered one"};
        }
        const bool resized = options.max_bytes.value_or(definition.max_bytes) != definition.max_bytes;
        definition.retention = options.retention.value_or(definition.retention);
        definition.max_bytes = options.max_bytes.value_or(definition.max_bytes);
        definition.keep_unread = options.keep_unread.value_or(definition.keep_unread);
        const QueueOptions limits{definition.max_bytes};
        for (std::uint32_t partition = 0; (!stored || resized) && partition < definition.partitions; ++partition) {
            links.transport->declare(keys.queue(partition), links.capabilities.limits ? &limits : nullptr, deadline);
        }
        return definition.encode();
    };
    links.update_record(keys.definition(), edit, deadline);
    return definition;
}

std::vector<ProviderStats> Hub::stats() const {
    return runtime_->inspect([this](Instant deadline) {
        std::vector<ProviderStats> all;
        for (const Store::Record& record : runtime_->links()->store->scan_prefix(Keys::definitions, deadline).records) {
            all.push_back(
                describe({runtime_, Keys::of_definition(record.key), Definition::decode(record.value)}, deadline));
        }
        return all;
    });
}

std::vector<Problem> Hub::health(Duration abandoned_after) const {
    std::vector<Problem> problems;
    try {
        for (const ProviderStats& provider : stats()) {
            add_problems(provider, abandoned_after, problems);
        }
    } catch (const Unavailable& error) {
        problems.push_back({Problem::Kind::disconnected, {}, {}, error.what()});
    }
    for (const auto& provider : providers()) {
        provider->add_local_problems(problems);
    }
    return problems;
}

void Hub::stop() {
    for (const auto& provider : providers()) {
        provider->close();
    }
}

std::vector<std::shared_ptr<Provider>> Hub::providers() const {
    const std::lock_guard lock{mutex_};
    std::vector<std::shared_ptr<Provider>> all;
    all.reserve(providers_.size());
    for (const auto& entry : providers_) {
        all.push_back(entry.second);
    }
    return all;
}

}  // namespace millrace::streams
