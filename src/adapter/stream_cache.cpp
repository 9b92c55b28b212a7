#include <deque>
#include <map>
#include <millrace/adapter/partitions.hpp>
#include <mutex>

namespace millrace {
namespace {

class OldestFirstCache final : public StreamCache {
public:
    explicit OldestFirstCache(std::size_t max_bytes) noexcept : max_bytes_{max_bytes} {}

    void put(std::uint64_t partition, BlockPtr block) override {
        const std::size_t bytes = block->bytes();
        const Key key{partition, block->end};
        std::vector<BlockPtr> dropped;  // Freed after the lock.
        const std::lock_guard lock{mutex_};
        if (bytes > max_bytes_ || !blocks_.emplace(key, std::move(block)).second) {
            return;
        }
        order_.push_back(key);
        for (bytes_ += bytes; bytes_ > max_bytes_; order_.pop_front()) {
            dropped.push_back(std::move(blocks_.extract(order_.front()).mapped()));
            bytes_ -= dropped.back()->bytes();
        }
    }

    BlockPtr find(std::uint64_t partition, std::uint64_t sequence) override {
        const std::lock_guard lock{mutex_};
        const auto found = blocks_.upper_bound({partition, sequence});
        const bool holds =
            found != blocks_.end() && found->first.first == partition && found->second->first <= sequence;
        return holds ? found->second : nullptr;
    }

private:
    /// A partition, and the number after a block's last event.
    using Key = std::pair<std::uint64_t, std::uint64_t>;

    std::size_t max_bytes_;
    std::mutex mutex_;
    std::map<Key, BlockPtr> blocks_;
    std::deque<Key> order_;
    std::size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<StreamCache> make_stream_cache(std::size_t max_bytes) {
    return std::make_shared<OldestFirstCache>(max_bytes);
}

}  // namespace millrace
