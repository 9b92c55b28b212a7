#include "unit/faulty_back_end.hpp"

#include <set>

#include "runtime/runtime.hpp"
#include "transports/log/log_transport.hpp"
#include "transports/memory/memory_storage.hpp"
#include "transports/memory/memory_store.hpp"

namespace millrace::test {
namespace {

using log::LogId;

class FaultyStorage final : public log::Storage, public Store {
public:
    FaultyStorage(Faults& faults, const std::shared_ptr<Scheduler>& scheduler)
        : faults_{&faults}, scheduler_{scheduler}, logs_{scheduler}, records_{scheduler} {}

    [[nodiscard]] Traits traits() const override {
        Traits traits = logs_.traits();
        traits.capabilities.settle_interval = Duration{10};
        traits.shared = true;
        traits.fastest_poll = traits.slowest_poll = std::chrono::seconds{1};
        return traits;
    }

    log::LogInfo declare(std::string_view name, const QueueOptions* options, Instant deadline) override {
        return call([&] { return logs_.declare(name, options, deadline); });
    }
    void remove(LogId id, Instant deadline) override {
        call([&] { logs_.remove(id, deadline); });
    }
    std::vector<log::LogStatus> list(std::optional<std::string_view> name, Instant deadline) override {
        return call([&] { return logs_.list(name, deadline); });
    }
    log::Deferred count_deferred(LogId id, Instant deadline) override {
        return call([&] { return logs_.count_deferred(id, deadline); });
    }
    void read(LogId id, log::Range range, std::size_t bytes, const log::FrameVisitor& visit,
              Instant deadline) override {
        call([&] { logs_.read(id, range, bytes, visit, deadline); });
    }
    log::JournalReply journal(LogId id, const log::JournalCall& entry, Instant deadline) override {
        return call([&] { return logs_.journal(id, entry, deadline); });
    }
    std::string snapshot(LogId id, Instant deadline) override {
        return call([&] { return logs_.snapshot(id, deadline); });
    }
    void trim(LogId id, const log::Trim& trim, Instant deadline) override {
        call([&] { logs_.trim(id, trim, deadline); });
    }
    log::Relayed relay(LogId id, Instant deadline) override {
        return call([&] { return logs_.relay(id, deadline); });
    }
    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override {
        return call([&] { return records_.scan(from, to, most, deadline); });
    }
    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override {
        return call([&] { return records_.commit(writes, version, deadline); });
    }

    /// As a database does, it looks for an earlier copy only when told that there may be one.
    std::optional<log::LogInfo> append(const log::Append& append, Instant deadline) override {
        return call([&]() -> std::optional<log::LogInfo> {
            if (append.resend && stored_.contains(append.id)) {
                return std::nullopt;
            }
            const std::optional<log::LogInfo> full = logs_.append(append, deadline);
            if (!full) {
                stored_.insert(append.id);
            }
            return full;
        });
    }

    /// Shows only what the engine cannot know by itself: that a call whose reply was lost may have changed a log.
    std::optional<std::vector<log::Pulse>> poll(std::span<const LogId> ids, Instant /*deadline*/) override {
        std::vector<log::Pulse> pulses;
        for (const LogId id : ids) {
            pulses.push_back({.log = id, .due = last_lost_reply_});
        }
        return pulses;
    }

private:
    template <class Effect>
    std::invoke_result_t<Effect> call(Effect effect) {
        if (++faults_->calls == faults_->first_call) {
            faults_->until = scheduler_->now() + faults_->outage;
        } else if (scheduler_->now() >= faults_->until) {
            return effect();
        }
        if (faults_->kind == Faults::Kind::request_lost) {
            throw Unavailable{"the request was lost"};
        }
        effect();
        last_lost_reply_ = scheduler_->wall_time();
        throw OutcomeUnknown{"the reply was lost"};
    }

    Faults* faults_;
    std::shared_ptr<Scheduler> scheduler_;
    memory::MemoryStorage logs_;
    memory::MemoryStore records_;
    std::set<std::uint64_t> stored_;
    std::optional<Timestamp> last_lost_reply_;
};

/// A Driver is a plain function, so this one serves the faults that it was last made for.
Driver faulty_driver(Faults& faults) {
    static Faults* latest = nullptr;
    latest = &faults;
    return {.open = [](Url& /*url*/, const Services& services) {
        const auto storage = std::make_shared<FaultyStorage>(*std::exchange(latest, nullptr), services.scheduler);
        return BackEnd{log::make_transport(storage, services), storage};
    }};
}

}  // namespace

FaultyBus::FaultyBus(Faults& faults, const std::shared_ptr<detail::ManualScheduler>& scheduler,
                     const BusOptions& options)
    : Bus{detail::Runtime::start(faulty_driver(faults), "faulty:", options, scheduler)} {}

}  // namespace millrace::test
