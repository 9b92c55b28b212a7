#include <fmt/core.h>
#include <lz4.h>
#include <xxhash.h>

#include <millrace/adapter/frame.hpp>
#include <millrace/errors.hpp>

#include "core/buffers.hpp"
#include "core/fields.hpp"
#include "core/frame_builder.hpp"

namespace millrace {
namespace {

using detail::Reader;
using detail::Writer;

constexpr std::uint64_t format_version = 1;
constexpr std::size_t checksum_size = 8;
constexpr std::size_t max_frame_bytes = std::size_t{512} << 20U;
constexpr std::size_t min_compressed_bytes = 1024;
constexpr std::size_t lz4_best_ratio = 255;

/// On JSON, a fifth faster than the default for 4% more bytes.
constexpr int lz4_acceleration = 4;

enum class Compression : std::uint8_t { none = 0, lz4 = 1 };

std::uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string header_of(Compression compression, std::uint32_t count, std::size_t size) {
    std::string header(checksum_size, '\0');
    Writer{header}.number(format_version).number(static_cast<std::uint8_t>(compression)).number(count).number(size);
    return header;
}

/// Writes the records compressed from `at` on, unless that saves less than an eighth.
bool compress(std::string_view records, std::string& out, std::size_t at) {
    if (records.size() < min_compressed_bytes) {
        return false;
    }
    const std::size_t room = records.size() - (records.size() / 8);
    out.resize(at + room);
    const int size = LZ4_compress_fast(records.data(), out.data() + at, static_cast<int>(records.size()),
                                       static_cast<int>(room), lz4_acceleration);
    out.resize(at + static_cast<std::size_t>(size));
    return size > 0;
}

std::string decompress(std::string_view compressed, std::size_t size) {
    if (size / lz4_best_ratio > compressed.size() || compressed.size() > size) {
        throw DecodeError{"the frame's stated size does not fit its data"};
    }
    std::string records = detail::take_buffer(size);
    records.resize(size);
    if (LZ4_decompress_safe(compressed.data(), records.data(), static_cast<int>(compressed.size()),
                            static_cast<int>(size)) != static_cast<int>(size)) {
        throw DecodeError{"the frame does not decompress"};
    }
    return records;
}

}  // namespace

Frame::Frame(std::string records, std::uint32_t count) : records_{std::move(records)} {
    if (records_.size() > max_frame_bytes || count > records_.size() / 2) {
        throw DecodeError{"the frame's size does not fit its count"};
    }
    entries_.reserve(count);
    const auto place = [this](std::string_view part, std::uint32_t& at, std::uint32_t& size) {
        at = static_cast<std::uint32_t>(part.data() - records_.data());
        size = static_cast<std::uint32_t>(part.size());
    };
    Entry entry{};
    for (Reader in{records_}; !in.empty();) {
        const std::uint64_t head = in.number();
        const std::uint64_t size = head >> detail::record::flag_bits;
        if ((head & detail::record::shared) != 0) {
            place(in.raw(size), entry.shared_at, entry.shared_size);
            continue;
        }
        entry.serial = static_cast<std::uint32_t>(in.number());
        entry.key_size = 0;
        entry.own_size = 0;
        if ((head & detail::record::has_key) != 0) {
            place(in.text(), entry.key_at, entry.key_size);
        }
        if ((head & detail::record::has_fields) != 0) {
            place(in.text(), entry.own_at, entry.own_size);
        }
        place(in.raw(size), entry.body_at, entry.body_size);
        entries_.push_back(entry);
    }
    if (entries_.size() != count) {
        throw DecodeError{fmt::format("the frame holds {} messages, not {}", entries_.size(), count)};
    }
}

Frame::~Frame() {
    detail::recycle_buffer(std::move(packed_));
    detail::recycle_buffer(std::move(records_));
}

FramePtr Frame::unpack(std::string_view stored) {
    Reader in{stored};
    const std::uint64_t checksum = in.fixed();
    if (checksum != checksum_of(in.rest())) {
        throw DecodeError{"the frame's checksum does not match"};
    }
    if (const std::uint64_t version = in.number(); version != format_version) {
        throw DecodeError{fmt::format("the frame is of format {}; this build reads {}", version, format_version)};
    }
    const std::uint64_t compression = in.number();
    const std::uint64_t count = in.number();
    const std::uint64_t size = in.number();
    if (size > max_frame_bytes || count > size || compression > static_cast<std::uint8_t>(Compression::lz4)) {
        throw DecodeError{"the frame's header is out of range"};
    }
    return std::make_shared<const Frame>(static_cast<Compression>(compression) == Compression::lz4
                                             ? decompress(in.rest(), size)
                                             : std::move(detail::take_buffer(size).assign(in.raw(size))),
                                         static_cast<std::uint32_t>(count));
}

FramePtr Frame::of(std::string_view body, const Envelope& envelope) {
    std::string fields;
    detail::FieldWriter{fields}.envelope(envelope);
    detail::FrameBuilder builder;
    builder.add({.body = body, .key = envelope.key, .fields = fields}, 0);
    return builder.finish();
}

std::string_view Frame::packed() const {
    std::call_once(packing_, [this] {
        const std::string header = header_of(Compression::lz4, count(), records_.size());
        packed_ = detail::take_buffer(header.size() + records_.size());
        if (compress(records_, packed_, header.size())) {
            packed_.replace(0, header.size(), header);
        } else {
            packed_.assign(header_of(Compression::none, count(), records_.size())).append(records_);
        }
        std::string checksum;
        Writer{checksum}.fixed(checksum_of(std::string_view{packed_}.substr(checksum_size)));
        packed_.replace(0, checksum_size, checksum);
    });
    return packed_;
}

}  // namespace millrace
