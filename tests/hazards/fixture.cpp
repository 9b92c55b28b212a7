#include "hazards/fixture.hpp"

#include <algorithm>
#include <iterator>
#include <random>
#include <thread>

namespace millrace::test::hazards {

bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() >= deadline) {
            return false;
        }
        std::this_thread::sleep_for(10ms);
    }
    return true;
}

Bodies numbered(const std::string& prefix, std::size_t count) {
    Bodies bodies;
    while (bodies.size() < count) {
        bodies.push_back(prefix + std::to_string(bodies.size()));
    }
    return bodies;
}

Bodies noise(std::size_t count, std::size_t size) {
    std::minstd_rand random;
    Bodies bodies = numbered("", count);
    for (std::string& body : bodies) {
        const std::size_t label = body.size();
        body.resize(size);
        std::generate(body.data() + label, body.data() + size, [&] { return static_cast<char>('@' + random() % 63); });
    }
    return bodies;
}

void publish_each(const TextQueue& queue, const Bodies& bodies, const PublishOptions& options) {
    for (const std::string& body : bodies) {
        queue.publish(body, options);
    }
}

bool is_empty(const TextQueue& queue) {
    const QueueStats stats = queue.stats();
    return stats.ready + stats.in_flight + stats.scheduled == 0;
}

Bodies take_all(const TextQueue& queue) {
    Inbox inbox;
    Consumer consumer = inbox.consume(queue);
    EXPECT_TRUE(eventually([&] { return is_empty(queue); })) << consumer.stats().failure;
    EXPECT_TRUE(consumer.drain());
    return inbox.bodies();
}

Bodies take(const TextQueue& queue, std::size_t count) {
    Inbox inbox;
    Consumer consumer = inbox.consume(queue, {.limit = count});
    EXPECT_TRUE(consumer.wait_for(patience)) << consumer.stats().failure;
    return inbox.bodies();
}

std::string with_parameter(const std::string& url, const std::string& parameter) {
    return url + (url.find('?') == std::string::npos ? "?" : "&") + parameter;
}

std::string with_user(const std::string& url, const std::string& user) {
    return "postgres://" + user + url.substr(url.find('@'));
}

std::uint16_t port_of(const std::string& url) {
    return static_cast<std::uint16_t>(std::stoi(url.substr(url.find(':', url.find('@')) + 1)));
}

// The proxy finds its markers only in clear text.
std::string through(const TcpProxy& proxy, const std::string& url) {
    const std::size_t at = url.find('@');
    return with_parameter(
        url.substr(0, at) + "@127.0.0.1:" + std::to_string(proxy.port()) + url.substr(url.find('/', at)),
        "sslmode=disable");
}

void Inbox::add(const std::string& body) {
    const std::lock_guard lock{mutex_};
    bodies_.push_back(body);
}

Bodies Inbox::bodies() const {
    const std::lock_guard lock{mutex_};
    return bodies_;
}

std::size_t Inbox::size() const {
    const std::lock_guard lock{mutex_};
    return bodies_.size();
}

bool Inbox::has(const std::string& body) const {
    const std::lock_guard lock{mutex_};
    return std::ranges::find(bodies_, body) != bodies_.end();
}

Consumer Inbox::consume(const TextQueue& queue, const ConsumeOptions& options) {
    return queue.consume([this](const TextMessage& message) { add(message.payload()); }, options);
}

void Gate::wait() {
    reached_ = true;
    EXPECT_TRUE(eventually([this] { return open_.load(); }));
    open();
}

void HazardTest::TearDown() {
    for (const Notice& notice : notices(Notice::Kind::error)) {
        ADD_FAILURE() << notice.text;
    }
}

Bus HazardTest::connect_to(const std::string& url, const PublishLimits& limits) {
    return Bus::connect(url, {.publishing = limits, .on_notice = [this](const Notice& notice) {
                                  const std::lock_guard lock{mutex_};
                                  notices_.push_back(notice);
                              }});
}

std::vector<Notice> HazardTest::notices(Notice::Kind kind) const {
    const std::lock_guard lock{mutex_};
    std::vector<Notice> found;
    std::ranges::copy_if(notices_, std::back_inserter(found), [kind](const Notice& each) { return each.kind == kind; });
    return found;
}

void DatabaseTest::use_sqlite() {
    url_ = "sqlite:" + file().string();
#ifndef MILLRACE_WITH_SQLITE
    GTEST_SKIP() << "this build has no SQLite back end";
#endif
}

void DatabaseTest::use_postgres() {
    MILLRACE_REQUIRE_POSTGRES();
    url_ = postgres_.emplace().url();
}

std::string DatabaseTest::sql(const std::string& statements) {
    if (!session_) {
        session_.emplace(url_);
    }
    return session_->run(statements);
}

bool DatabaseTest::someone_waits_for_us() {
    return eventually([this] {
        return number("SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))") > 0;
    });
}

void OwnServerTest::SetUp() {
    MILLRACE_REQUIRE_POSTGRES();
    server_.emplace();
}

std::string OwnServerTest::as_superuser(const std::string& statements) const {
    return run_postgres_sql(with_user(url(), "postgres"), statements);
}

}  // namespace millrace::test::hazards
