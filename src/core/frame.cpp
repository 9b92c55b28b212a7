#include <fmt/core.h>
#include <lz4.h>
#include <xxhash.h>

#include <millrace/adapter/frame.hpp>
#include <millrace/errors.hpp>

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

enum class Compression : std::uint8_t { none = 0, lz4 = 1 };

std::uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

/// The compressed records in a buffer of this thread's, or nothing if that saves less than an eighth.
std::string_view compress(std::string_view records, std::string& large) {
    constexpr std::size_t kept_buffer_bytes = std::size_t{256} << 10U;
    if (records.size() < min_compressed_bytes) {
        return {};
    }
    thread_local std::string kept;
    const std::size_t room = records.size() - (records.size() / 8);
    std::string& buffer = room <= kept_buffer_bytes ? kept : large;
    if (buffer.size() < room) {
        buffer.resize(room);
    }
    const int size =
        LZ4_compress_default(records.data(), buffer.data(), static_cast<int>(records.size()), static_cast<int>(room));
    return {buffer.data(), static_cast<std::size_t>(size)};
}

std::string decompress(std::string_view compressed, std::size_t size) {
    if (size / lz4_best_ratio > compressed.size() || compressed.size() > size) {
        throw DecodeError{"the frame's stated size does not fit its data"};
    }
    std::string records(size, '\0');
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
                                             : std::string{in.raw(size)},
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
        std::string large;
        const std::string_view compressed = compress(records_, large);
        const std::string_view data = compressed.empty() ? std::string_view{records_} : compressed;
        packed_.reserve(checksum_size + (4 * detail::max_varint_size) + data.size());
        packed_.assign(checksum_size, '\0');
        Writer{packed_}
            .number(format_version)
            .number(static_cast<std::uint8_t>(compressed.empty() ? Compression::none : Compression::lz4))
            .number(count())
            .number(records_.size())
            .raw(data);
        std::string checksum;
        Writer{checksum}.fixed(checksum_of(std::string_view{packed_}.substr(checksum_size)));
        packed_.replace(0, checksum_size, checksum);
    });
    return packed_;
}

}  // namespace millrace
