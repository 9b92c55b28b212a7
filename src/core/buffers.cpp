#include "core/buffers.hpp"

#include <mutex>
#include <vector>

namespace millrace::detail {
namespace {

constexpr std::size_t buffer_bytes = frame_bytes + (frame_bytes / 8);

/// All that a saturated publisher has in use. Freed, they would stay in its thread's arena, of no use to readers.
constexpr std::size_t most_kept = 256;

struct Shelf {
    Shelf() { buffers.reserve(most_kept); }

    std::mutex mutex;
    std::vector<std::string> buffers;
};

/// Never destroyed, since a frame may outlive main().
Shelf& shelf() {
    static auto* const instance = new Shelf;
    return *instance;
}

}  // namespace

std::string take_buffer(std::size_t bytes) {
    std::string buffer;
    if (bytes > buffer_bytes / 4 && bytes <= buffer_bytes) {
        bytes = buffer_bytes;
        const std::lock_guard lock{shelf().mutex};
        if (!shelf().buffers.empty()) {
            buffer = std::move(shelf().buffers.back());
            shelf().buffers.pop_back();
        }
    }
    buffer.reserve(bytes);
    return buffer;
}

void recycle_buffer(std::string buffer) noexcept {
    if (buffer.capacity() == buffer_bytes) {
        const std::lock_guard lock{shelf().mutex};
        if (shelf().buffers.size() < most_kept) {
            shelf().buffers.push_back(std::move(buffer));
        }
    }
}

}  // namespace millrace::detail
