#include "adapter/simple_context.hpp"

#include <fmt/core.h>

#include <millrace/errors.hpp>
#include <millrace/handler.hpp>

#include "core/frame_builder.hpp"

namespace millrace::detail {

std::vector<std::string> SimpleContext::encode(const Frame& frame) const {
    std::vector<std::string> messages;
    for (std::uint32_t index = 0; index < frame.count(); ++index) {
        if (options.data_adapter) {
            messages.push_back(options.data_adapter->encode(frame.message(index)));
        } else {
            FrameBuilder alone;
            alone.copy(frame, index);
            messages.emplace_back(alone.finish()->packed());
        }
        if (messages.back().size() > options.max_message_bytes) {
            throw Refused{Refused::Reason::too_large,
                          fmt::format("a message comes to {} bytes with its envelope, over the back end's limit of {}",
                                      messages.back().size(), options.max_message_bytes)};
        }
    }
    return messages;
}

Delivery SimpleContext::decode(const SimpleQueue::Received& message) const {
    Delivery delivery{.slices = {},
                      .standing = message.redelivered ? Delivery::Standing::redelivered : Delivery::Standing::fresh,
                      .sequence = message.sequence,
                      .part = message.part};
    FramePtr frame;
    try {
        if (options.data_adapter) {
            FrameBuilder together;
            for (const DataAdapter::Decoded& event : options.data_adapter->decode(message.bytes)) {
                together.copy(*Frame::of(event.body, event.envelope), 0);
            }
            frame = together.finish();
        } else {
            frame = Frame::unpack(message.bytes);
        }
        if (frame->count() == 0) {
            throw DecodeError{"it holds no event"};
        }
    } catch (...) {
        delivery.standing = Delivery::Standing::unfit;
        delivery.reason = fmt::format("message {} cannot be decoded: {}", message.sequence, current_failure());
        frame = Frame::of(message.bytes, {});
    }
    delivery.slices.push_back({frame, 0, frame->count()});
    return delivery;
}

void SimpleContext::send(std::string_view name, std::span<const std::string> messages, Instant deadline) {
    for (std::size_t sent = 0; sent < messages.size(); sent += options.max_batch) {
        try {
            queue->send(name, messages.subspan(sent, std::min(options.max_batch, messages.size() - sent)), deadline);
        } catch (const std::exception& error) {
            if (sent == 0) {
                throw;
            }
            throw OutcomeUnknown{error.what()};
        }
    }
    ring(name);
}

void SimpleContext::watch(const std::string& name, const std::shared_ptr<std::function<void()>>& wake) {
    const std::lock_guard lock{mutex_};
    std::erase_if(watchers_, [](const auto& watcher) { return watcher.second.expired(); });
    watchers_.emplace(name, wake);
}

void SimpleContext::ring(std::string_view name) {
    std::vector<std::shared_ptr<std::function<void()>>> wakes;
    {
        const std::lock_guard lock{mutex_};
        for (auto [watcher, last] = watchers_.equal_range(name); watcher != last; ++watcher) {
            wakes.push_back(watcher->second.lock());
        }
    }
    for (const auto& wake : wakes) {
        if (wake) {
            (*wake)();
        }
    }
}

}  // namespace millrace::detail
