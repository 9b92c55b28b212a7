#pragma once

// What a provider keeps in the store, and under which keys. See docs/storage.md.

#include <cstdint>
#include <map>
#include <millrace/adapter/store.hpp>
#include <millrace/subscription.hpp>
#include <optional>
#include <string>
#include <vector>

namespace millrace::streams {

struct Definition {
    std::uint64_t id = 0;  ///< random: makes positions of another database's provider foreign
    std::uint32_t partitions = 8;
    std::string mapper;
    Duration retention = std::chrono::hours{7 * 24};
    std::uint64_t max_bytes = std::uint64_t{1} << 30U;
    bool keep_unread = true;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static Definition decode(std::string_view stored);
};

/// For each partition, how far retention may trim. Trimming writes it first, and subscribing and seeking write it
/// too, unchanged. So one of the two always sees the other.
struct Horizon {
    std::vector<std::uint64_t> floors;
    std::uint64_t version = Store::absent;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static Horizon of(const std::optional<Store::Record>& record, std::uint32_t partitions);
};

struct SubscriptionRecord {
    std::uint64_t id = 0;  ///< random: tells it from an earlier subscription of its name
    Selector selector;
    std::vector<std::uint32_t> partitions;
    std::optional<Duration> expiry;
    std::string fault{};

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static SubscriptionRecord decode(std::string_view stored);
};

/// A process that runs a subscription. Writing the record renews its lease.
struct MemberRecord {
    Duration lease{};
    std::string label;
    std::vector<std::uint32_t> fixed;
    bool mature = true;
    bool leaving = false;

    [[nodiscard]] std::string encode() const;
    [[nodiscard]] static MemberRecord decode(std::string_view stored);
};

class Keys {
public:
    static constexpr std::string_view definitions = "provider/";

    /// Stands for the readers of a back end that is not rewindable, which share partitions as a subscription does.
    static constexpr std::string_view agents = "\x01";

    Keys(std::string_view name, bool ordered_queue);

    /// Reads a definition's key.
    [[nodiscard]] static Keys of_definition(std::string_view key);

    [[nodiscard]] const std::string& name() const noexcept { return name_; }
    [[nodiscard]] bool ordered_queue() const noexcept { return ordered_queue_; }

    /// The name of a partition's queue in the transport.
    [[nodiscard]] std::string queue(std::uint32_t partition) const;
    [[nodiscard]] std::string domain(const Definition& definition, std::uint32_t partition) const;

    [[nodiscard]] std::string definition() const;

    /// Begins all the keys below.
    [[nodiscard]] const std::string& prefix() const noexcept { return prefix_; }
    [[nodiscard]] std::string horizon() const;

    /// Also begins the three that follow.
    [[nodiscard]] std::string subscription(std::string_view name) const;
    [[nodiscard]] std::string cursor(std::string_view name, std::uint32_t partition) const;
    [[nodiscard]] std::string member(std::string_view name, std::uint64_t id) const;

    /// A request to a partition's owner to resume a key, or all if it is empty.
    [[nodiscard]] std::string resumption(std::string_view name, std::uint32_t partition, std::string_view key) const;

    /// Begins the keys of the state of a subscription's handler objects.
    [[nodiscard]] static std::string states(std::uint64_t subscription_id);

private:
    std::string name_;
    bool ordered_queue_;
    std::string qualified_;
    std::string prefix_;
};

/// All the records of one subscription.
struct Roster {
    struct Member {
        MemberRecord record;
        std::uint64_t version;
        Timestamp written;
    };

    struct Resumption {
        Store::Record record;
        std::uint32_t partition;
        std::string key;
    };

    std::optional<SubscriptionRecord> record;
    std::uint64_t version = Store::absent;
    Timestamp last_written{};
    std::map<std::uint32_t, Store::Record> cursors;
    std::map<std::uint64_t, Member> members;
    std::vector<Resumption> resumptions;

    [[nodiscard]] bool alive(std::uint64_t member, Timestamp now) const;
    [[nodiscard]] std::uint32_t living(Timestamp now) const;
};

/// A provider's records, as of one moment.
struct Directory {
    Timestamp now{};
    Horizon horizon;
    std::map<std::string, Roster, std::less<>> rosters;

    /// Reads the keys that begin with `prefix`: Keys::prefix() or Keys::subscription().
    [[nodiscard]] static Directory read(Store& store, const Keys& keys, std::string_view prefix,
                                        std::uint32_t partitions, Instant deadline);
};

}  // namespace millrace::streams
