#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/frame_builder.hpp"
#include "runtime/links.hpp"

namespace millrace::detail {

[[nodiscard]] std::string text_of(const std::exception_ptr& failure);

/// Why some messages of a chunk were not stored. All null means that every one was.
struct Failures {
    std::exception_ptr rest;  ///< of each message that is not in `single`
    std::map<std::uint32_t, std::exception_ptr> single;

    [[nodiscard]] bool any() const noexcept { return rest != nullptr || !single.empty(); }

    [[nodiscard]] std::exception_ptr of(std::uint32_t index) const {
        const auto found = single.find(index);
        return found == single.end() ? rest : found->second;
    }
};

/// Messages for one destination that are sent as one frame, and the outcome that their confirms share.
class Chunk {
public:
    using Callback = std::function<void(std::exception_ptr)>;

    Chunk(std::shared_ptr<const Links> links, Instant deadline) noexcept
        : links_{std::move(links)}, deadline_{deadline} {}

    [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
    [[nodiscard]] std::uint32_t count() const noexcept { return count_; }
    [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

    // Filling, under the send queue's lock.

    void reserve(std::size_t bytes) { builder_.reserve(bytes); }
    void share(std::string_view fields) { builder_.share(fields); }

    /// `watched` says that the caller will look at the outcome.
    void add(const Draft& draft, bool watched) {
        builder_.add(draft, count_);
        bytes_ = builder_.bytes();
        if (watched) {
            watch(count_);
        }
        ++count_;
    }

    // Sending, once nothing more is added.

    /// Null once it is resolved.
    [[nodiscard]] FramePtr frame();
    void resolve(Failures failures);

    // Looking at the outcome.

    [[nodiscard]] bool done() const noexcept { return done_.load(std::memory_order_acquire); }
    void wait();

    /// The first failure among some messages of a chunk that is done. They count as looked at.
    [[nodiscard]] std::exception_ptr look(std::uint32_t first, std::uint32_t end);

    /// As look(), for the ack that waits for them: it passes over those that a user has looked at.
    [[nodiscard]] std::exception_ptr look_anew(std::uint32_t first, std::uint32_t end);

    /// A failure that nobody has looked at, or has said that they will.
    [[nodiscard]] std::exception_ptr overlooked();

    void then(std::uint32_t index, Callback callback);

    /// `listener` runs on the sending thread, or at once, and must not block.
    void when_done(std::function<void()> listener);

private:
    void watch(std::uint32_t index);
    std::exception_ptr mark_looked(std::uint32_t first, std::uint32_t end, bool anew);

    std::shared_ptr<const Links> links_;
    Instant deadline_;
    FrameBuilder builder_;
    std::uint32_t count_ = 0;
    std::size_t bytes_ = 0;
    std::vector<bool> watched_;

    std::atomic<bool> done_{false};
    std::mutex mutex_;
    std::condition_variable resolved_;
    FramePtr frame_;
    Failures failures_;
    std::vector<bool> looked_;
    std::vector<bool> attended_;  ///< by a callback, or by the ack that waits for it
    std::vector<std::pair<std::uint32_t, Callback>> callbacks_;
    std::vector<std::function<void()>> listeners_;
};

/// Some neighbouring messages of a chunk.
struct Sent {
    std::shared_ptr<Chunk> chunk;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
};

/// Adds `sent` to the list, as part of a recent entry if it continues one.
void remember(std::vector<Sent>& list, Sent sent);

}  // namespace millrace::detail
