#include "streams/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/validation.hpp"
#include "core/wire.hpp"

namespace millrace::streams {
namespace {

using detail::Reader;
using detail::Writer;

constexpr std::string_view stream_kind = "stream.";
constexpr std::string_view ordered_kind = "ordered.";
static_assert(detail::ordered_queue_records.starts_with(Keys::definitions) &&
              detail::ordered_queue_records.ends_with(ordered_kind));

template <class Number>
void write_list(Writer& out, const std::vector<Number>& numbers) {
    out.number(numbers.size());
    for (const Number number : numbers) {
        out.number(number);
    }
}

template <class Number>
std::vector<Number> read_list(Reader& in) {
    std::vector<Number> numbers(in.count());
    for (Number& number : numbers) {
        number = static_cast<Number>(in.number());
    }
    return numbers;
}

template <class Number>
Number number_in(std::string_view text) {
    Number number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

/// `rest` is what follows the subscription's key.
void add(Roster& roster, std::string_view rest, const Store::Record& record) {
    roster.last_written = std::max(roster.last_written, record.written);
    if (rest.empty()) {
        roster.record = SubscriptionRecord::decode(record.value);
        roster.version = record.version;
    } else if (rest.front() == 'c') {
        roster.cursors[number_in<std::uint32_t>(rest.substr(1))] = record;
    } else if (rest.front() == 'm') {
        roster.members[number_in<std::uint64_t>(rest.substr(1))] = {MemberRecord::decode(record.value), record.version,
                                                                    record.written};
    } else if (rest.front() == 'r') {
        roster.resumptions.push_back(
            {record, number_in<std::uint32_t>(rest.substr(1)), std::string{rest.substr(rest.find('/') + 1)}});
    }
}

}  // namespace

std::string Definition::encode() const {
    std::string stored;
    Writer out{stored};
    out.fixed(id).number(partitions).text(mapper).signed_number(retention.count()).number(max_bytes);
    out.number(keep_unread ? 1 : 0);
    return stored;
}

Definition Definition::decode(std::string_view stored) {
    Reader in{stored};
    return {in.fixed(),
            static_cast<std::uint32_t>(in.number()),
            std::string{in.text()},
            Duration{in.signed_number()},
            in.number(),
            in.number() != 0};
}

std::string Horizon::encode() const {
    std::string stored;
    Writer out{stored};
    write_list(out, floors);
    return stored;
}

Horizon Horizon::of(const std::optional<Store::Record>& record, std::uint32_t partitions) {
    Horizon horizon;
    if (record) {
        Reader in{record->value};
        horizon = {read_list<std::uint64_t>(in), record->version};
    }
    horizon.floors.resize(partitions);
    return horizon;
}

std::string SubscriptionRecord::encode() const {
    std::string stored;
    Writer out{stored};
    write_list(out.fixed(id).number(static_cast<std::uint8_t>(selector.kind)).text(selector.text), partitions);
    out.signed_number(expiry.value_or(Duration::zero()).count()).text(fault);
    return stored;
}

SubscriptionRecord SubscriptionRecord::decode(std::string_view stored) {
    Reader in{stored};
    SubscriptionRecord record{in.fixed(),
                              {static_cast<Selector::Kind>(in.number()), std::string{in.text()}},
                              read_list<std::uint32_t>(in),
                              Duration{in.signed_number()},
                              std::string{in.text()}};
    if (record.expiry == Duration::zero()) {
        record.expiry.reset();
    }
    return record;
}

std::string MemberRecord::encode() const {
    std::string stored;
    Writer out{stored};
    write_list(out.signed_number(lease.count()).text(label), fixed);
    out.number(mature ? 1 : 0).number(leaving ? 1 : 0);
    return stored;
}

MemberRecord MemberRecord::decode(std::string_view stored) {
    Reader in{stored};
    return {Duration{in.signed_number()}, std::string{in.text()}, read_list<std::uint32_t>(in), in.number() != 0,
            in.number() != 0};
}

// A name holds no control character, so a NUL ends it.
Keys::Keys(std::string_view name, bool ordered_queue)
    : name_{name},
      ordered_queue_{ordered_queue},
      qualified_{fmt::format("{}{}", ordered_queue ? ordered_kind : stream_kind, name)},
      prefix_{fmt::format("streams/{}{}", qualified_, '\0')} {}

Keys Keys::of_definition(std::string_view key) {
    key.remove_prefix(definitions.size());
    return {key.substr(key.find('.') + 1), key.starts_with(ordered_kind)};
}

std::string Keys::queue(std::uint32_t partition) const {
    return fmt::format("{}{}.{}", detail::partition_prefix, qualified_, partition);
}

std::string Keys::domain(const Definition& definition, std::uint32_t partition) const {
    return fmt::format("{}.{:08x}.{}", name_, definition.id >> 31U, partition);
}

std::string Keys::definition() const { return fmt::format("{}{}", definitions, qualified_); }
std::string Keys::horizon() const { return prefix_ + 'h'; }
std::string Keys::subscription(std::string_view name) const { return fmt::format("{}s{}{}", prefix_, name, '\0'); }

std::string Keys::cursor(std::string_view name, std::uint32_t partition) const {
    return fmt::format("{}c{}", subscription(name), partition);
}

std::string Keys::member(std::string_view name, std::uint64_t id) const {
    return fmt::format("{}m{}", subscription(name), id);
}

std::string Keys::resumption(std::string_view name, std::uint32_t partition, std::string_view key) const {
    return fmt::format("{}r{}/{}", subscription(name), partition, key);
}

std::string Keys::states(std::uint64_t subscription_id) { return fmt::format("state/{:016x}/", subscription_id); }

bool Roster::alive(std::uint64_t member, Timestamp now) const {
    const auto found = members.find(member);
    return found != members.end() && now <= found->second.written + found->second.record.lease;
}

std::uint32_t Roster::living(Timestamp now) const {
    return static_cast<std::uint32_t>(
        std::ranges::count_if(members, [&](const auto& entry) { return alive(entry.first, now); }));
}

Directory Directory::read(Store& store, const Keys& keys, std::string_view prefix, std::uint32_t partitions,
                          Instant deadline) {
    const Store::Scan scan = store.scan_prefix(prefix, deadline);
    Directory directory{scan.now, Horizon::of(std::nullopt, partitions), {}};
    for (const Store::Record& record : scan.records) {
        const std::string_view rest = std::string_view{record.key}.substr(keys.prefix().size());
        if (rest == "h") {
            directory.horizon = Horizon::of(record, partitions);
        } else if (const std::size_t end = rest.find('\0'); rest.starts_with('s') && end != std::string_view::npos) {
            add(directory.rosters[std::string{rest.substr(1, end - 1)}], rest.substr(end + 1), record);
        }
    }
    return directory;
}

}  // namespace millrace::streams
