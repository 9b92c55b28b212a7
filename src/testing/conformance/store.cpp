// The contract of Store.

#include <future>

#include "testing/conformance/rig.hpp"

namespace millrace::conformance {
namespace {

using Action = Store::Write::Action;

bool commit(Store& store, const std::vector<Store::Write>& writes, std::uint64_t version) {
    return store.commit(writes, version, deadline());
}

Texts keys(Store& store, std::string_view from, std::string_view to) {
    Texts found;
    for (const Store::Record& record : store.scan(from, to, 100, deadline()).records) {
        found.push_back(record.key);
    }
    return found;
}

Store::Record read(Store& store, std::string_view key, Where where = Where::current()) {
    std::optional<Store::Record> record = store.get(key, deadline());
    expect(record.has_value(), "there is a record " + show(key), where);
    return *record;
}

void a_record_has_a_value_a_version_and_a_time(const Subject& subject) {
    const Rig rig{subject};
    Store& store = rig.store();
    const Timestamp before = store.scan("t/", "t0", 100, deadline()).now;
    expect(commit(store, {{.key = "t/a", .value = noise(5000)}, {.key = "t/empty"}}, INT64_MAX), "a put succeeds");
    const Store::Record record = read(store, "t/a");
    expect_equal(record.value, noise(5000));
    expect_equal(record.version, INT64_MAX);
    expect_at_least(record.written, before);
    expect_at_least(store.scan("t/", "t0", 100, deadline()).now, record.written);
    expect_equal(read(store, "t/empty").value, "");
    expect(!store.get("t/", deadline()), "a prefix of a key is not a key");
}

void a_scan_is_half_open_and_in_byte_order(const Subject& subject) {
    const Rig rig{subject};
    const Texts ordered{"t/", "t/B", "t/a", std::string{"t/a\0", 4}, "t/a'", "t/é", "t/\xff"};
    std::vector<Store::Write> writes{{.key = "t0"}, {.key = "t"}};
    for (const std::string& key : ordered) {
        writes.insert(writes.begin(), Store::Write{.key = key});
    }
    expect(commit(rig.store(), writes, 1), "the puts succeed");
    expect_equal(keys(rig.store(), "t/", "t0"), ordered);
    expect_equal(keys(rig.store(), "t/a", "t/a"), {});
}

void a_write_needs_the_expected_version(const Subject& subject) {
    const Rig rig{subject};
    Store& store = rig.store();
    expect(!commit(store, {{.key = "t/a", .expected = 7}}, 1), "a missing record has no version");
    expect(commit(store, {{.key = "t/a", .expected = Store::absent, .value = "made"}}, 2), "it can be made");
    expect(!commit(store, {{.key = "t/a", .expected = Store::absent}}, 3), "but only once");
    expect(commit(store, {{.key = "t/a", .expected = 2, .value = "changed"}}, 4), "its version allows a change");
    expect(!commit(store, {{.action = Action::erase, .key = "t/a", .expected = 2}}, 5), "an old one does not");
    expect_equal(read(store, "t/a").value, "changed");
    expect(commit(store, {{.action = Action::erase, .key = "t/a", .expected = 4}}, 6), "it can be erased");
    expect(commit(store, {{.action = Action::erase, .key = "t/a"}}, 7), "erasing nothing succeeds");
    expect_equal(keys(store, "t/", "t0"), {});
}

void a_commit_is_all_or_nothing(const Subject& subject) {
    const Rig rig{subject};
    Store& store = rig.store();
    expect(commit(store, {{.key = "t/fence", .value = "held"}, {.key = "t/old"}}, 1), "the puts succeed");
    std::vector<Store::Write> writes{{.key = "t/new"},
                                     {.action = Action::erase, .key = "t/old"},
                                     {.action = Action::check, .key = "t/fence", .expected = 9}};
    expect(!commit(store, writes, 2), "a failed check fails the commit");
    expect_equal(keys(store, "t/", "t0"), {"t/fence", "t/old"});
    writes.back().expected = 1;
    expect(commit(store, writes, 3), "a passed check allows it");
    expect_equal(keys(store, "t/", "t0"), {"t/fence", "t/new"});
    expect_equal(read(store, "t/fence").version, 1);
    expect_equal(read(store, "t/fence").value, "held");
}

void racing_writers_lose_no_update(const Subject& subject) {
    constexpr std::uint64_t rounds = 10;
    const Rig rig{subject};
    Store& store = rig.store();
    const auto append_marks = [&store](std::uint64_t first_version) {
        for (std::uint64_t version = first_version; version < first_version + rounds; ++version) {
            eventually("a commit wins", [&] {
                const Store::Record record = store.get("t/marks", deadline()).value_or(Store::Record{});
                return commit(store, {{.key = "t/marks", .expected = record.version, .value = record.value + 'x'}},
                              version);
            });
        }
    };
    std::vector<std::future<void>> writers;
    for (const std::uint64_t first_version : {100U, 200U, 300U, 400U}) {
        writers.push_back(std::async(std::launch::async, append_marks, first_version));
    }
    for (std::future<void>& writer : writers) {
        writer.get();
    }
    expect_equal(read(store, "t/marks").value.size(), writers.size() * rounds);
}

}  // namespace

std::vector<Case> store_cases() {
    using enum Feature;
    constexpr std::string_view topic = "store";
    return {
        MILLRACE_CASE(a_record_has_a_value_a_version_and_a_time, store),
        MILLRACE_CASE(a_scan_is_half_open_and_in_byte_order, store),
        MILLRACE_CASE(a_write_needs_the_expected_version, store),
        MILLRACE_CASE(a_commit_is_all_or_nothing, store),
        MILLRACE_CASE(racing_writers_lose_no_update, store),
    };
}

}  // namespace millrace::conformance
