#include "harness/stream_checklist.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace bench {

StreamChecklist::StreamChecklist(std::uint32_t streams) : streams_{streams}, arrived_(streams) {}

void StreamChecklist::verify(std::uint64_t sent) const {
    for (std::uint32_t stream = 0; stream < streams_; ++stream) {
        verify(sent, stream);
    }
}

void StreamChecklist::verify(std::uint64_t sent, std::uint32_t stream) const {
    if (spoiled_) {
        throw std::runtime_error{"an event came out of turn, or to the wrong handler"};
    }
    const std::uint64_t dealt = (sent / streams_) + (stream < sent % streams_ ? 1 : 0);
    if (arrived_[stream] != dealt) {
        throw std::runtime_error{
            fmt::format("stream {} had {} deliveries of {} events", stream, arrived_[stream], dealt)};
    }
}

}  // namespace bench
