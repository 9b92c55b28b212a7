#include "testing/conformance/faults.hpp"

#include <millrace/errors.hpp>

namespace millrace::conformance {
namespace {

using Call = Faults::Call;
using FaultsPtr = std::shared_ptr<Faults>;

void lose_reply_if(bool lose) {
    if (lose) {
        throw OutcomeUnknown{std::string{Faults::failure_text}};
    }
}

class FaultyStore final : public Store {
public:
    FaultyStore(std::shared_ptr<Store> inner, FaultsPtr faults)
        : inner_{std::move(inner)}, faults_{std::move(faults)} {}

    Scan scan(std::string_view from, std::string_view to, std::size_t most, Instant deadline) override {
        faults_->admit(Call::store);
        return inner_->scan(from, to, most, deadline);
    }

    bool commit(std::span<const Write> writes, std::uint64_t version, Instant deadline) override {
        const bool lose = faults_->admit(Call::store, true);
        const bool committed = inner_->commit(writes, version, deadline);
        lose_reply_if(lose);
        return committed;
    }

private:
    std::shared_ptr<Store> inner_;
    FaultsPtr faults_;
};

class FaultyReceiver final : public Receiver {
public:
    FaultyReceiver(std::unique_ptr<Receiver> inner, FaultsPtr faults)
        : inner_{std::move(inner)}, faults_{std::move(faults)} {}

    Turn turn(const Settlement& settlement, const Credit& credit, Instant deadline) override {
        faults_->admit(settlement.done.empty() ? Call::receive : Call::settle);
        Turn turn = inner_->turn(settlement, credit, deadline);
        fed_ |= !turn.deliveries.empty();
        faults_->count([&](Faults::Counts& counts) {
            counts.sated |= fed_ && credit.messages == 0;
            for (const ReceiptRange& range : settlement.done) {
                counts.completed += range.count;
            }
        });
        return turn;
    }

    void close(const Settlement& settlement, Instant deadline) override {
        faults_->admit(Call::settle);
        inner_->close(settlement, deadline);
    }

private:
    std::unique_ptr<Receiver> inner_;
    FaultsPtr faults_;
    bool fed_ = false;
};

class FaultyTransport final : public Transport, Partitions {
public:
    FaultyTransport(std::shared_ptr<Transport> inner, std::shared_ptr<Transport> beside, FaultsPtr faults)
        : inner_{std::move(inner)}, beside_{std::move(beside)}, faults_{std::move(faults)} {}

    [[nodiscard]] Capabilities capabilities() const override { return inner_->capabilities(); }

    QueueOptions declare(std::string_view queue, const QueueOptions* options, Instant deadline) override {
        return inner_->declare(queue, options, deadline);
    }

    bool remove(std::string_view queue, Instant deadline) override { return inner_->remove(queue, deadline); }

    std::vector<QueueStats> describe(std::optional<std::string_view> queue, Instant deadline) override {
        return inner_->describe(queue, deadline);
    }

    std::optional<Full> send(const SendBatch& batch, Instant deadline) override {
        const bool lose = faults_->admit(Call::send, true);
        std::optional<Full> full = inner_->send(batch, deadline);
        faults_->count([](Faults::Counts& counts) { ++counts.sends; });
        lose_reply_if(lose);
        return full;
    }

    std::unique_ptr<Receiver> receive(std::string_view queue, ReceiverOptions options) override {
        return std::make_unique<FaultyReceiver>(inner_->receive(queue, std::move(options)), faults_);
    }

    std::vector<Slice> peek(std::string_view queue, std::size_t count, Instant deadline) override {
        return inner_->peek(queue, count, deadline);
    }

    Partitions* partitions() override { return inner_->partitions() != nullptr ? this : nullptr; }

    void check_caller() const override { inner_->check_caller(); }

    void close() override {
        inner_->close();
        if (beside_) {
            beside_->close();
        }
    }

private:
    Bounds bounds(std::string_view queue, Instant deadline) override { return log().bounds(queue, deadline); }

    std::vector<std::shared_ptr<Block>> read(std::string_view queue, std::uint64_t from, std::size_t max_bytes,
                                             Instant deadline) override {
        faults_->admit(Call::receive);
        return log().read(queue, from, max_bytes, deadline);
    }

    std::optional<Timestamp> time_of(std::string_view queue, std::uint64_t sequence, Instant deadline) override {
        return log().time_of(queue, sequence, deadline);
    }

    std::uint64_t seek_time(std::string_view queue, Timestamp time, Instant deadline) override {
        return log().seek_time(queue, time, deadline);
    }

    std::uint64_t seek_bytes(std::string_view queue, std::uint64_t bytes, Instant deadline) override {
        return log().seek_bytes(queue, bytes, deadline);
    }

    void trim(std::string_view queue, std::uint64_t sequence, Instant deadline) override {
        log().trim(queue, sequence, deadline);
    }

    std::shared_ptr<void> watch(std::string_view queue, std::function<void()> wake, Instant deadline) override {
        return log().watch(queue, std::move(wake), deadline);
    }

    [[nodiscard]] Partitions& log() const { return *inner_->partitions(); }

    std::shared_ptr<Transport> inner_;
    std::shared_ptr<Transport> beside_;
    FaultsPtr faults_;
};

}  // namespace

void Faults::set(Rule rule) {
    const std::lock_guard lock{mutex_};
    rule_ = std::move(rule);
}

void Faults::set(Call call, Effect effect) {
    set([=](Call made) { return made == call ? effect : Effect::none; });
}

bool Faults::admit(Call call, bool can_lose_reply) {
    const std::lock_guard lock{mutex_};
    const Effect effect = rule_ ? rule_(call) : Effect::none;
    if (effect == Effect::none) {
        return false;
    }
    ++counts_.struck;
    if (effect == Effect::refuse || !can_lose_reply) {
        throw Unavailable{std::string{failure_text}};
    }
    return true;
}

void Faults::count(const std::function<void(Counts&)>& change) {
    const std::lock_guard lock{mutex_};
    change(counts_);
}

Faults::Counts Faults::counts() const {
    const std::lock_guard lock{mutex_};
    return counts_;
}

BackEnd with_faults(const BackEnd& back_end, std::shared_ptr<Transport> beside, const std::shared_ptr<Faults>& faults) {
    return {std::make_shared<FaultyTransport>(back_end.transport, std::move(beside), faults),
            std::make_shared<FaultyStore>(back_end.store, faults)};
}

}  // namespace millrace::conformance
