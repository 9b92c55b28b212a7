#include <algorithm>
#include <millrace/adapter/checkpointer.hpp>
#include <millrace/errors.hpp>

namespace millrace {

Checkpointer::Checkpointer(std::shared_ptr<Store> store, std::shared_ptr<Scheduler> scheduler, std::string key,
                           CheckpointOptions options)
    : store_{std::move(store)}, scheduler_{std::move(scheduler)}, key_{std::move(key)}, options_{std::move(options)} {}

Checkpointer::~Checkpointer() {
    try {
        flush(scheduler_->now() + std::chrono::seconds{2});
    } catch (...) {
        // The reader repeats what came after its last checkpoint.
    }
}

std::optional<std::string> Checkpointer::load(Instant deadline) {
    const std::optional<Store::Record> record = store_->get(key_, deadline);
    const std::lock_guard lock{mutex_};
    version_ = record ? record->version : Store::absent;
    latest_ = record ? std::optional{record->value} : std::nullopt;
    written_ = updates_;
    return latest_;
}

void Checkpointer::adopt(const Store::Record& record) {
    const std::lock_guard lock{mutex_};
    version_ = record.version;
    latest_ = record.value;
    written_ = updates_;
}

void Checkpointer::update(std::string checkpoint, std::vector<Store::Write> with) {
    const std::lock_guard lock{mutex_};
    if (!version_) {
        throw UsageError{"a checkpoint must be loaded before it is updated"};
    }
    if (latest_ && options_.before && options_.before(checkpoint, *latest_)) {
        return;
    }
    latest_ = std::move(checkpoint);
    with_.insert(with_.end(), std::make_move_iterator(with.begin()), std::make_move_iterator(with.end()));
    ++updates_;
}

Instant Checkpointer::due() const {
    const std::lock_guard lock{mutex_};
    return due_;
}

bool Checkpointer::pending() const {
    const std::lock_guard lock{mutex_};
    return !fenced_ && written_ != updates_;
}

bool Checkpointer::flush_if_due(Instant deadline) {
    if (scheduler_->now() >= due()) {
        return flush(deadline);
    }
    const std::lock_guard lock{mutex_};
    return !fenced_;
}

bool Checkpointer::flush(Instant deadline) {
    const std::lock_guard writing{writing_};
    std::unique_lock lock{mutex_};
    while (!fenced_ && written_ != updates_) {
        const std::uint64_t updates = updates_;
        std::vector<Store::Write> writes = with_;
        writes.push_back({.key = key_, .expected = version_, .value = latest_.value_or("")});
        const std::uint64_t version = random_id(*scheduler_);
        lock.unlock();
        const bool committed = store_->commit(writes, version, deadline);
        const std::optional<Store::Record> other = committed ? std::nullopt : store_->get(key_, deadline);
        lock.lock();
        if (committed) {
            version_ = version;
            written_ = updates;
            with_.erase(with_.begin(), with_.begin() + std::ssize(writes) - 1);
            due_ = scheduler_->now() + options_.interval;
            break;
        }
        const std::uint64_t stored = other ? other->version : Store::absent;
        if (stored == version_ && scheduler_->now() >= deadline) {
            throw Unavailable{"a write that goes with the checkpoint keeps failing its expectation"};
        }
        version_ = stored;
        fenced_ |= options_.may_replace && !options_.may_replace(other ? other->value : "");
        if (other && options_.before && options_.before(latest_.value_or(""), other->value)) {
            latest_ = other->value;
            with_.clear();
            written_ = updates_;
        }
    }
    return !fenced_;
}

void Checkpointer::abandon() {
    const std::lock_guard lock{mutex_};
    fenced_ = true;
}

}  // namespace millrace
