#include "streams/fixture.hpp"

#include <thread>

#include "runtime/thread_scheduler.hpp"

namespace millrace::test {

Bodies numbers(int first, int end) {
    Bodies bodies;
    for (int number = first; number < end; ++number) {
        bodies.push_back(std::to_string(number));
    }
    return bodies;
}

void publish_each(const Stream<std::string>& stream, const Bodies& bodies) {
    for (const std::string& body : bodies) {
        stream.publish(body);
    }
}

void publish_to_many(const TextStreams& provider, int streams, int first, int end) {
    std::vector<Confirm> confirms;
    for (const std::string& body : numbers(first, end)) {
        for (const std::string& key : numbers(0, streams)) {
            confirms.push_back(provider.stream("n", key).publish_async(body));
        }
    }
    for (const Confirm& confirm : confirms) {
        confirm.wait();
    }
}

void Seen::add(std::string_view key, std::string_view body) {
    const std::lock_guard lock{mutex_};
    seen_.emplace_back(key, body);
}

std::function<void(const TextEvent&)> Seen::handler() {
    return [this](const TextEvent& event) { add(event.key(), event.payload()); };
}

Bodies Seen::all() const { return of({}); }

Bodies Seen::of(std::string_view key) const {
    const std::lock_guard lock{mutex_};
    Bodies bodies;
    for (const auto& [its_key, body] : seen_) {
        if (key.empty() || key == its_key) {
            bodies.push_back(body);
        }
    }
    return bodies;
}

std::size_t Seen::size() const {
    const std::lock_guard lock{mutex_};
    return seen_.size();
}

void StreamTest::TearDown() {
    bus_.reset();
    for (const Notice& notice : notices(Notice::Kind::error)) {
        EXPECT_TRUE(errors_expected_) << notice.text;
    }
}

void StreamTest::use(const std::string& back_end) {
    if (back_end == "manual") {
        clock_ = std::make_shared<detail::ManualScheduler>();
        memory_.emplace(clock_, true);
    } else if (back_end == "memory") {
        memory_.emplace(detail::make_thread_scheduler(1), false);
    } else if (back_end == "sqlite") {
        url_ = "sqlite:" + (folder_ / "bus.db").string();
#ifndef MILLRACE_WITH_SQLITE
        GTEST_SKIP() << "this build has no SQLite back end";
#endif
    } else {
        MILLRACE_REQUIRE_POSTGRES();
        url_ = postgres_.emplace().url();
    }
}

Bus StreamTest::connect(BusOptions options, std::shared_ptr<Line> line) {
    options.on_notice = [this](const Notice& notice) {
        const std::lock_guard lock{mutex_};
        notices_.push_back(notice);
    };
    return memory_ ? memory_->connect(options, std::move(line)) : Bus::connect(url_, options);
}

TextStreams StreamTest::open(const StreamOptions& options) { return bus_.emplace(connect()).streams("p", options); }

std::vector<Notice> StreamTest::notices(Notice::Kind kind) const {
    const std::lock_guard lock{mutex_};
    std::vector<Notice> found = notices_;
    std::erase_if(found, [kind](const Notice& each) { return each.kind != kind; });
    return found;
}

bool StreamTest::eventually(const std::function<bool()>& condition) const {
    const auto now = [this] { return clock_ ? clock_->now() : std::chrono::steady_clock::now(); };
    const Instant deadline = now() + patience;
    while (!condition()) {
        if (now() >= deadline) {
            return false;
        }
        clock_ ? advance(2ms) : std::this_thread::sleep_for(2ms);
    }
    return true;
}

bool StreamTest::reaches(const Seen& seen, std::size_t count) const {
    return eventually([&] { return seen.size() >= count; });
}

bool StreamTest::idles(const Subscription& subscription) const {
    return eventually([&] { return subscription.stats().idle > 0ms; });
}

Bodies StreamTest::read(const Stream<std::string>& stream, const Start& from) const {
    Seen seen;
    const Subscription subscription = stream.subscribe(seen.handler(), {.from = from});
    EXPECT_TRUE(idles(subscription));
    return seen.all();
}

}  // namespace millrace::test
