// A small order-processing service. Usage: orders URL
//
//   shop (topic exchange) -- order.placed --> billing -- order.paid --> shop
//                         -- order.paid ----> shipping
//                         -- reminder.# ----> mail
//
// Each stage could be a process of its own, or forty: they share nothing but the URL.

#include <fmt/chrono.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <millrace/json.hpp>
#include <millrace/millrace.hpp>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Order {
    int number = 0;
    std::string customer;
    std::string item;
    int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, number, customer, item, cents)

using OrderMessage = millrace::Message<Order>;

constexpr int order_with_slow_bank = 1002;
constexpr int order_with_expired_card = 1003;
constexpr auto reminder_delay = 700ms;

/// Prints what happens, and remembers it for the check at the end.
class Story {
public:
    void tell(std::string_view stage, const Order& order, std::string_view event) {
        const std::lock_guard lock{mutex_};
        fmt::print("{:5} ms  {:<11}  #{}  {}\n", elapsed().count(), stage, order.number, event);
        told_.emplace(stage, order.number);
        changed_.notify_all();
    }

    void await(const std::string& stage, int number) {
        std::unique_lock lock{mutex_};
        if (!changed_.wait_for(lock, 30s, [&] { return told_.contains({stage, number}); })) {
            throw std::runtime_error{fmt::format("order {} never reached {}", number, stage)};
        }
    }

    [[nodiscard]] millrace::Duration elapsed() const {
        return std::chrono::floor<millrace::Duration>(Clock::now() - began_);
    }

private:
    Clock::time_point began_ = Clock::now();
    std::mutex mutex_;
    std::condition_variable changed_;
    std::set<std::pair<std::string, int>> told_;
};

void expect(bool holds, std::string_view what) {
    if (!holds) {
        throw std::runtime_error{fmt::format("expected {}", what)};
    }
}

/// What a handler publishes is confirmed before its own message is acknowledged.
millrace::Ack bill(const OrderMessage& message, const millrace::Exchange<Order>& shop, Story& story) {
    const Order& order = message.payload();
    if (order.number == order_with_expired_card) {
        story.tell("billing", order, "card expired: no retry will help");
        return millrace::Ack::dead_letter("card expired");
    }
    if (order.number == order_with_slow_bank && message.attempt() < 3) {
        story.tell("billing", order, fmt::format("the bank timed out on attempt {}: will retry", message.attempt()));
        throw std::runtime_error{"the bank timed out"};
    }
    story.tell("billing", order, fmt::format("charged ${:.2f} on attempt {}", order.cents / 100.0, message.attempt()));
    shop.publish(order, {.routing_key = "order.paid"});
    return millrace::Ack::accept();
}

void place_orders(const millrace::Exchange<Order>& shop, Story& story) {
    for (const Order& order : {Order{1001, "c-17", "kettle", 3450}, Order{order_with_slow_bank, "c-42", "lamp", 8900},
                               Order{order_with_expired_card, "c-58", "rug", 12000}}) {
        story.tell("shop", order, fmt::format("customer {} orders a {}", order.customer, order.item));
        shop.publish(order, {.key = order.customer, .routing_key = "order.placed"});
    }
}

void review_dead_letter(const millrace::Bus& bus, Story& story) {
    auto dead = bus.queue<Order>("billing.dlq").pull(30s);
    expect(dead && dead->payload().number == order_with_expired_card, "the expired card among the dead letters");
    story.tell("billing.dlq", dead->payload(), fmt::format("dead letter from {}: {}", dead->source(), dead->reason()));
    dead->accept();
}

void run(std::string_view url) {
    auto bus = millrace::Bus::connect(url, {.service = "orders"});
    const auto shop = bus.exchange<Order>("shop", millrace::ExchangeKind::topic);
    shop.bind("billing", {.key = "order.placed"});
    shop.bind("shipping", {.key = "order.paid"});
    shop.bind("mail", {.key = "reminder.#"});

    Story story;
    auto billing =
        bus.queue<Order>("billing").consume([&](const OrderMessage& message) { return bill(message, shop, story); },
                                            {.concurrency = 4, .retry = millrace::Retry::exponential(5, 100ms)});
    auto shipping = bus.queue<Order>("shipping").consume([&](const OrderMessage& message) {
        const Order& order = message.payload();
        shop.publish(order, {.routing_key = "reminder.review", .delay = reminder_delay});
        story.tell("shipping", order, fmt::format("{} shipped; a reminder is due in {}", order.item, reminder_delay));
    });
    auto mail = bus.queue<Order>("mail").consume([&](const OrderMessage& message) {
        story.tell("mail", message.payload(), fmt::format("\"How is your {}?\"", message.payload().item));
    });

    place_orders(shop, story);
    story.await("mail", 1001);
    expect(story.elapsed() >= reminder_delay, "the reminder to wait for its delay");
    story.await("mail", order_with_slow_bank);
    review_dead_letter(bus, story);

    expect(billing.drain() && shipping.drain() && mail.drain(), "every consumer to drain");
    const millrace::ConsumerStats billed = billing.stats();
    fmt::print("\n{} charged, {} retries, {} dead letter, {} shipped, {} reminded.\n", billed.accepted, billed.retried,
               billed.dead_lettered, shipping.stats().accepted, mail.stats().accepted);
    expect(billed.accepted == 2 && billed.retried == 2 && billed.dead_lettered == 1, "other figures from billing");
    expect(shipping.stats().accepted == 2 && mail.stats().accepted == 2, "two orders shipped and reminded");
    for (const char* queue : {"billing", "billing.dlq", "shipping", "mail"}) {
        const millrace::QueueStats left = bus.queue(queue).stats();
        expect(left.ready + left.in_flight + left.scheduled == 0, fmt::format("{} to be empty", queue));
    }
    bus.close();
    fmt::print("Every order is accounted for, and every queue is empty.\n");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("Usage: orders URL, such as sqlite:orders.db, postgres://USER@HOST/DATABASE or memory:\n", stderr);
        return 2;
    }
    try {
        run(argv[1]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "orders: %s\n", error.what());
        return 1;
    }
}
