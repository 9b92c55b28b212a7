#include <millrace/adapter/partitions.hpp>
#include <millrace/event.hpp>

namespace millrace {
namespace {

BlockPtr block_of(const StreamId& stream, std::string_view body, Envelope envelope) {
    envelope.key = stream.to_string();
    auto block = std::make_shared<Block>();
    block->end = 1;
    block->frame = Frame::of(body, envelope);
    return block;
}

}  // namespace

StreamId StreamId::parse(std::string_view text) {
    const std::size_t slash = text.find('/');
    return {std::string{text.substr(0, slash == std::string_view::npos ? 0 : slash)},
            std::string{text.substr(slash + 1)}};
}

RawEvent::RawEvent(const StreamId& stream, std::string_view body, Envelope envelope)
    : RawEvent{block_of(stream, body, std::move(envelope))} {}

RawEvent::RawEvent(std::shared_ptr<const Block> block)
    : RawMessage{detail::MessageRef{block->frame.get()}}, block_{block.get()}, owner_{std::move(block)} {}

RawEvent::RawEvent(const RawEvent& other)
    : RawMessage{other}, block_{other.block_}, owner_{other.block_->shared_from_this()} {}

RawEvent& RawEvent::operator=(const RawEvent& other) {
    if (this != &other) {
        RawMessage::operator=(other);
        owner_ = other.block_->shared_from_this();
        block_ = other.block_;
    }
    return *this;
}

std::string_view RawEvent::ns() const noexcept {
    const std::string_view both = RawMessage::key();
    const std::size_t slash = both.find('/');
    return {both.data(), slash == std::string_view::npos ? 0 : slash};
}

std::string_view RawEvent::key() const noexcept {
    std::string_view both = RawMessage::key();
    both.remove_prefix(both.find('/') + 1);
    return both;
}

Position RawEvent::position() const { return block_->position(ref().index); }

}  // namespace millrace
