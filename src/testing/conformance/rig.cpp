#include "testing/conformance/rig.hpp"

#include <algorithm>
#include <random>

#include "transports/memory/memory_store.hpp"

namespace millrace::conformance {
namespace {

constexpr std::size_t small_queue_bytes = 10'000;
constexpr std::size_t bulky_bytes = 6'000;

using Opener = std::function<BackEnd(Url&, const Services&)>;

// A Driver is a plain function, so the one that stands in for the subject's finds the opener through the thread.
Bus connect_through(const Opener& opener, std::string_view url, const BusOptions& options) {
    thread_local const Opener* current = nullptr;
    current = &opener;
    const Driver tap{.open = [](Url& parsed, const Services& services) { return (*current)(parsed, services); }};
    return Bus::connect(tap, url, options);
}

Driver driver_of(const Subject& subject, std::string_view url) {
    register_scheme("memory", memory_driver());
    return subject.driver.open != nullptr ? subject.driver : driver_for(Url{url});
}

}  // namespace

Rig::Rig(const Subject& subject, BusOptions options, const std::shared_ptr<Faults>& faults)
    : url_{subject.fresh_url()},
      driver_{driver_of(subject, url_)},
      options_{std::move(options)},
      bus_{connect(faults, options_)} {}

Bus Rig::connect(const std::shared_ptr<Faults>& faults, BusOptions options) const {
    options.on_notice = [this](const Notice& notice) {
        const std::lock_guard lock{mutex_};
        noticed_.insert(notice.kind);
    };
    if (faults) {
        return connect_through([&](Url&, const Services& services) { return open_with(faults, services); },
                               "faulty:", options);
    }
    return connect_through([this](Url& url, const Services& services) { return open(url, services); }, url_, options);
}

BackEnd Rig::open(Url url, Services services) const {
    const Url whole = url;
    services.store = services.store ? services.store : lent_store_;
    BackEnd opened = driver_.open(url, services);
    opened.store = services.store ? services.store : opened.store;
    if (!opened.store) {
        opened.transport->close();
        lent_store_ = std::make_shared<memory::MemoryStore>(services.scheduler);
        return open(whole, std::move(services));
    }
    if (!back_end_.transport) {
        back_end_ = opened;
    }
    return opened;
}

// The runtime would open the URL's store itself, where no fault could reach it.
BackEnd Rig::open_with(const std::shared_ptr<Faults>& faults, Services services) const {
    Url url{url_};
    BackEnd beside;
    if (const std::optional<std::string> named = url.take("store")) {
        Url store_url{*named};
        beside = driver_for(store_url).open(store_url, services);
        services.store = beside.store;
    }
    return with_faults(open(url, std::move(services)), beside.transport, faults);
}

TextQueue Rig::small_queue(WhenFull when_full, std::string_view name) const {
    return bus_.queue(name, {.max_bytes = small_queue_bytes, .when_full = when_full});
}

bool Rig::noticed(Notice::Kind kind) const {
    const std::lock_guard lock{mutex_};
    return noticed_.contains(kind);
}

void Inbox::add(const RawMessage& message) {
    const std::lock_guard lock{mutex_};
    messages_.push_back(message);
    changed_.notify_all();
}

std::function<void(const Text&)> Inbox::handler() {
    return [this](const Text& message) { add(message); };
}

Messages Inbox::wait_for(std::size_t count, Where where) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, patience, [&] { return messages_.size() >= count; })) {
        fail("expected " + show(count) + " messages, but got " + show(bodies(messages_)), where);
    }
    return messages_;
}

Messages Inbox::messages() const {
    const std::lock_guard lock{mutex_};
    return messages_;
}

void Gate::pass() {
    std::unique_lock lock{mutex_};
    ++arrivals_;
    changed_.notify_all();
    if (!changed_.wait_for(lock, patience + 5s, [this] { return open_; })) {
        open_ = true;
    }
}

void Gate::wait_for_arrivals(std::size_t count, Where where) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, patience, [&] { return arrivals_ >= count; })) {
        fail("expected " + show(count) + " handlers at once, but got " + show(arrivals_), where);
    }
}

void Gate::open() {
    const std::lock_guard lock{mutex_};
    open_ = true;
    changed_.notify_all();
}

bool wait_for_stop(const std::stop_token& stop) {
    Gate gate;
    const std::stop_callback on_stop{stop, [&gate] { gate.open(); }};
    gate.pass();
    return stop.stop_requested();
}

Instant deadline() { return std::chrono::steady_clock::now() + patience; }

Timestamp wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Texts numbered(std::size_t count) {
    Texts texts;
    for (std::size_t number = 0; number < count; ++number) {
        texts.push_back(std::to_string(number));
    }
    return texts;
}

std::string bulky(std::string_view label) { return std::string{label} + std::string(bulky_bytes - label.size(), '.'); }

std::string noise(std::size_t size) {
    std::mt19937_64 generator{size};
    std::vector<std::uint64_t> words((size / sizeof(std::uint64_t)) + 1);
    std::ranges::generate(words, std::ref(generator));
    return std::string{Codec<Bytes>::encode(std::as_bytes(std::span{words}).first(size))};
}

Texts bodies(const Messages& messages) {
    Texts texts;
    for (const RawMessage& message : messages) {
        texts.emplace_back(message.body());
    }
    return texts;
}

Texts sorted(Texts texts) {
    std::ranges::sort(texts);
    return texts;
}

Messages take(const TextQueue& queue, std::size_t count, Where where) {
    Inbox inbox;
    Consumer consumer = queue.consume(inbox.handler(), {.limit = count});
    inbox.wait_for(count, where);
    finish(consumer, where);
    return inbox.messages();
}

RawMessage take_one(const TextQueue& queue, Where where) { return take(queue, 1, where).front(); }

Pulled<std::string> pull_one(const TextQueue& queue, const PullOptions& options, Where where) {
    auto pulled = queue.pull(patience, options);
    expect(pulled.has_value(), "a message comes from " + show(queue.name()), where);
    return std::move(*pulled);
}

void expect_holds(const TextQueue& queue, const Texts& expected, Where where) {
    expect_equal(bodies(take(queue, expected.size(), where)), expected, where);
    expect_empty(queue, where);
}

void expect_empty(const TextQueue& queue, Where where) {
    if (const auto pulled = queue.pull()) {
        fail("expected no more in " + show(queue.name()) + ", but got " + show(pulled->body()), where);
    }
}

ConsumerStats finish(Consumer& consumer, Where where) {
    expect(consumer.drain(patience), "the consumer drains", where);
    return consumer.stats();
}

}  // namespace millrace::conformance
