#include "transports/log/operation.hpp"

#include "core/wire.hpp"

namespace millrace::log {
namespace {

constexpr std::uint64_t isolate_flag = 1;
constexpr std::uint64_t leave_flag = 2;

void write_ranges(detail::Writer& out, const std::vector<ReceiptRange>& ranges) {
    out.number(ranges.size());
    for (const ReceiptRange& range : ranges) {
        out.fixed(range.receipt).number(range.first).number(range.count);
    }
}

std::vector<ReceiptRange> read_ranges(detail::Reader& in) {
    std::vector<ReceiptRange> ranges(in.count());
    for (ReceiptRange& range : ranges) {
        range = {.receipt = in.fixed(), .first = in.number(), .count = in.number()};
    }
    return ranges;
}

}  // namespace

std::string Operation::encode() const {
    std::string data;
    detail::Writer out{data};
    out.fixed(worker).signed_number(lease.count()).number((isolate ? isolate_flag : 0) | (leave ? leave_flag : 0));
    out.number(wanted).number(idle).number(drop_below).number(drop_receipt);
    write_ranges(out, settlement.done);
    write_ranges(out, settlement.returned);
    return data;
}

Operation Operation::decode(std::string_view data) {
    detail::Reader in{data};
    Operation operation{.worker = in.fixed(), .lease = Duration{in.signed_number()}};
    const std::uint64_t flags = in.number();
    operation.isolate = (flags & isolate_flag) != 0;
    operation.leave = (flags & leave_flag) != 0;
    operation.wanted = static_cast<std::uint32_t>(in.number());
    operation.idle = static_cast<std::uint32_t>(in.number());
    operation.drop_below = in.number();
    operation.drop_receipt = in.number();
    operation.settlement.done = read_ranges(in);
    operation.settlement.returned = read_ranges(in);
    return operation;
}

}  // namespace millrace::log
