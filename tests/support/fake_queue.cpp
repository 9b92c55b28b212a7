#include "support/fake_queue.hpp"

#include <millrace/errors.hpp>

namespace millrace::test {
namespace {

Instant now() { return std::chrono::steady_clock::now(); }

struct Directory {
    std::mutex mutex;
    std::map<std::string, const FakeService*> services;
    int count = 0;
};

Directory& directory() {
    static Directory instance;
    return instance;
}

}  // namespace

void FakeQueue::send(std::string_view queue, std::span<const std::string> messages, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Messages& stored = open(queue);
    for (const std::string& bytes : messages) {
        stored[++last_number_] = {bytes};
    }
}

std::vector<SimpleQueue::Received> FakeQueue::receive(std::string_view queue, std::size_t most, Duration lease,
                                                      Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    const Instant time = now();
    std::vector<Received> messages;
    for (auto& [sequence, stored] : open(queue)) {
        if (messages.size() == most) {
            break;
        }
        if (stored.hidden_until <= time) {
            stored.receipt = std::to_string(++last_number_);
            messages.push_back({.bytes = stored.bytes,
                                .sequence = sequence,
                                .receipt = stored.receipt,
                                .redelivered = std::exchange(stored.hidden_until, time + lease) != Instant::min()});
        }
    }
    return messages;
}

void FakeQueue::complete(std::string_view queue, std::span<const Received> messages, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Messages& stored = open(queue);
    for (const Received& message : messages) {
        if (stored.contains(message.sequence) && stored[message.sequence].receipt == message.receipt) {
            stored.erase(message.sequence);
        }
    }
}

void FakeQueue::extend(std::string_view queue, std::span<Received> messages, Duration lease, Instant /*deadline*/) {
    const std::lock_guard lock{mutex_};
    Messages& stored = open(queue);
    const Instant until = lease == Duration::zero() ? Instant::min() : now() + lease;
    for (Received& message : messages) {
        const auto found = stored.find(message.sequence);
        message.lost = found == stored.end() || found->second.receipt != message.receipt;
        if (!message.lost) {
            found->second.receipt = message.receipt = std::to_string(++last_number_);
            found->second.hidden_until = until;
        }
    }
}

void FakeQueue::set_reachable(bool reachable) {
    const std::lock_guard lock{mutex_};
    reachable_ = reachable;
}

std::vector<std::string> FakeQueue::contents(std::string_view queue) {
    const std::lock_guard lock{mutex_};
    std::vector<std::string> all;
    for (const auto& entry : open(queue)) {
        all.push_back(entry.second.bytes);
    }
    return all;
}

FakeQueue::Messages& FakeQueue::open(std::string_view queue) {
    if (!reachable_) {
        throw Unavailable{"the fake service is out of reach"};
    }
    return queues_[std::string{queue}];
}

FakeService::FakeService(SimpleQueueOptions options, std::shared_ptr<FakeQueue> queue)
    : options_{std::move(options)}, queue_{std::move(queue)} {
    register_scheme("fake", {.open = open});
    const std::lock_guard lock{directory().mutex};
    name_ = std::to_string(++directory().count);
    directory().services[name_] = this;
}

FakeService::~FakeService() {
    const std::lock_guard lock{directory().mutex};
    directory().services.erase(name_);
}

BackEnd FakeService::open(Url& url, const Services& services) {
    url.expect_no_parameters();
    const std::lock_guard lock{directory().mutex};
    const FakeService& service = *directory().services.at(url.path());
    return make_back_end(service.queue_, services, service.options_);
}

}  // namespace millrace::test
