#include "runtime/chunk.hpp"

#include <algorithm>
#include <millrace/handler.hpp>
#include <millrace/publishing.hpp>

namespace millrace::detail {
namespace {

void set(std::vector<bool>& flags, std::uint32_t index) {
    if (index >= flags.size()) {
        flags.resize(std::size_t{index} * 2 + 1);
    }
    flags[index] = true;
}

bool is_set(const std::vector<bool>& flags, std::uint32_t index) { return index < flags.size() && flags[index]; }

}  // namespace

std::string text_of(const std::exception_ptr& failure) {
    try {
        std::rethrow_exception(failure);
    } catch (...) {
        return current_failure();
    }
}

void Chunk::watch(std::uint32_t index) { set(watched_, index); }

FramePtr Chunk::frame() {
    const std::lock_guard lock{mutex_};
    if (builder_.count() > 0) {
        frame_ = builder_.finish();
    }
    return frame_;
}

void Chunk::resolve(Failures failures) {
    std::vector<std::function<void()>> listeners;
    FramePtr frame;
    {
        const std::lock_guard lock{mutex_};
        failures_ = std::move(failures);
        frame.swap(frame_);
        {
            const FrameBuilder unsent = std::exchange(builder_, {});
        }
        listeners.swap(listeners_);
        if (!callbacks_.empty()) {
            links_->notices->call_back([callbacks = std::move(callbacks_), outcome = failures_] {
                for (const auto& entry : callbacks) {
                    call_guarded([&] { entry.second(outcome.of(entry.first)); });
                }
            });
        }
        done_.store(true, std::memory_order_release);
    }
    resolved_.notify_all();
    for (const auto& listener : listeners) {
        listener();
    }
}

// The sender resolves every chunk at about its deadline, so this wait needs none of its own.
void Chunk::wait() {
    if (!done()) {
        links_->transport->check_caller();
        std::unique_lock lock{mutex_};
        links_->scheduler->wait(lock, resolved_, Instant::max(), [this] { return done(); });
    }
}

std::exception_ptr Chunk::look(std::uint32_t first, std::uint32_t end) { return mark_looked(first, end, false); }
std::exception_ptr Chunk::look_anew(std::uint32_t first, std::uint32_t end) { return mark_looked(first, end, true); }

std::exception_ptr Chunk::mark_looked(std::uint32_t first, std::uint32_t end, bool anew) {
    if (!failures_.any()) {
        return nullptr;
    }
    const std::lock_guard lock{mutex_};
    std::exception_ptr failure;
    for (std::uint32_t index = first; index < end; ++index) {
        if (failure == nullptr && !(anew && is_set(looked_, index))) {
            failure = failures_.of(index);
        }
        set(anew ? attended_ : looked_, index);
    }
    return failure;
}

std::exception_ptr Chunk::overlooked() {
    const std::lock_guard lock{mutex_};
    for (std::uint32_t index = 0; index < count_; ++index) {
        if (!is_set(watched_, index) && !is_set(looked_, index) && !is_set(attended_, index)) {
            if (std::exception_ptr failure = failures_.of(index)) {
                return failure;
            }
        }
    }
    return nullptr;
}

void Chunk::then(std::uint32_t index, Callback callback) {
    {
        const std::lock_guard lock{mutex_};
        set(attended_, index);
        if (!done()) {
            callbacks_.emplace_back(index, std::move(callback));
            return;
        }
    }
    links_->notices->call_back([callback = std::move(callback), failure = failures_.of(index)] { callback(failure); });
}

void Chunk::when_done(std::function<void()> listener) {
    {
        const std::lock_guard lock{mutex_};
        if (!done()) {
            listeners_.push_back(std::move(listener));
            return;
        }
    }
    listener();
}

void remember(std::vector<Sent>& list, Sent sent) {
    constexpr std::size_t recent = 8;
    for (std::size_t back = 1; back <= std::min(recent, list.size()); ++back) {
        Sent& earlier = list[list.size() - back];
        if (earlier.chunk == sent.chunk && earlier.end == sent.first) {
            earlier.end = sent.end;
            return;
        }
    }
    list.push_back(std::move(sent));
}

}  // namespace millrace::detail

namespace millrace {

void Confirm::wait() const {
    chunk_->wait();
    if (const std::exception_ptr failure = chunk_->look(index_, index_ + 1)) {
        std::rethrow_exception(failure);
    }
}

bool Confirm::ready() const { return chunk_->done(); }

void Confirm::then(std::function<void(std::exception_ptr)> callback) const {
    chunk_->then(index_, std::move(callback));
}

}  // namespace millrace
