#include "adapter/wire_format.hpp"

#include <fmt/core.h>

#include <millrace/errors.hpp>
#include <millrace/handler.hpp>

#include "core/frame_builder.hpp"
#include "core/message_fields.hpp"
#include "core/validation.hpp"

namespace millrace::detail {
namespace {

/// Begins a frame that stands among a data adapter's messages.
constexpr std::string_view own_format = "\x7fmillrace:";

/// Enough for the usual fields and the longest reason of a dead letter.
constexpr std::size_t envelope_allowance = 8192;

std::string packed_alone(const Frame& frame, std::uint32_t index) {
    FrameBuilder alone;
    alone.copy(frame, index);
    return std::string{alone.finish()->packed()};
}

// A foreign format has no place for a mark, and may be unable to carry the very bytes that it could not decode.
std::string encode(const DataAdapter* adapter, std::string_view queue, const Frame& frame, std::uint32_t index) {
    if (adapter == nullptr) {
        return packed_alone(frame, index);
    }
    const RawMessage message = frame.message(index);
    if (queue.ends_with(parked_suffix) || !MessageFields{message.ref()}.text(Field::mark).empty()) {
        return std::string{own_format} + packed_alone(frame, index);
    }
    return adapter->encode(message);
}

FramePtr decode(const DataAdapter* adapter, std::string_view bytes) {
    if (adapter == nullptr) {
        return Frame::unpack(bytes);
    }
    if (bytes.starts_with(own_format)) {
        return Frame::unpack(bytes.substr(own_format.size()));
    }
    FrameBuilder together;
    for (const DataAdapter::Decoded& event : adapter->decode(bytes)) {
        together.copy(*Frame::of(event.body, event.envelope), 0);
    }
    return together.finish();
}

}  // namespace

std::vector<std::string> to_wire(const SimpleQueueOptions& options, std::string_view queue, const Frame& frame) {
    std::vector<std::string> messages;
    for (std::uint32_t index = 0; index < frame.count(); ++index) {
        messages.push_back(encode(options.data_adapter.get(), queue, frame, index));
        if (messages.back().size() > options.max_message_bytes) {
            throw Refused{Refused::Reason::too_large,
                          fmt::format("a message comes to {} bytes with its envelope, over the back end's limit of {}",
                                      messages.back().size(), options.max_message_bytes)};
        }
    }
    return messages;
}

Delivery from_wire(const SimpleQueueOptions& options, const SimpleQueue::Received& message) {
    Delivery delivery{.slices = {},
                      .standing = message.redelivered ? Delivery::Standing::redelivered : Delivery::Standing::fresh,
                      .sequence = message.sequence,
                      .part = message.part};
    FramePtr frame;
    try {
        frame = decode(options.data_adapter.get(), message.bytes);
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

std::size_t largest_body(const SimpleQueueOptions& options) noexcept {
    return options.max_message_bytes - std::min(options.max_message_bytes / 2, envelope_allowance);
}

}  // namespace millrace::detail
