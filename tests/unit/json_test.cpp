#include <gmock/gmock.h>

#include <millrace/json.hpp>
#include <millrace/test_bus.hpp>

namespace millrace {
namespace {

struct Order {
    int number = 0;
    std::string customer;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, number, customer)

struct Opaque {};

static_assert(Payload<Order> && Payload<std::vector<Order>> && Payload<int> && Payload<nlohmann::json>);
static_assert(!Payload<Opaque>);

TEST(Json, AStructTravelsAsAnObject) {
    const TestBus bus;
    const auto orders = bus.queue<Order>("orders");
    orders.publish({7, "Zoë"});
    const auto order = orders.pull();
    ASSERT_TRUE(order);
    EXPECT_EQ(order->body(), R"({"customer":"Zoë","number":7})");
    EXPECT_EQ(order->content_type(), "application/json");
    EXPECT_EQ(order->payload().number, 7);
    EXPECT_EQ(order->payload().customer, "Zoë");
}

TEST(Json, AJsonValueIsNotWrappedInAnArray) {
    const TestBus bus;
    const auto values = bus.queue<nlohmann::json>("values");
    for (const char* text : {"null", "7", R"("text")", "[1]", R"({"a":[]})"}) {
        const nlohmann::json value = nlohmann::json::parse(text);
        EXPECT_EQ(Message<nlohmann::json>{value}.body(), text);
        values.publish(value);
        auto pulled = values.pull();
        ASSERT_TRUE(pulled);
        EXPECT_EQ(pulled->payload().dump(), text);
        pulled->accept();
    }
}

TEST(Json, AStringStaysText) {
    EXPECT_EQ(Codec<std::string>::content_type, "text/plain");
    EXPECT_EQ(Message<std::string>{"no quotes"}.body(), "no quotes");
    EXPECT_EQ(Message<std::string_view>{"no quotes"}.body(), "no quotes");
}

TEST(Json, ABodyOfTheWrongShapeIsParked) {
    const TestBus bus;
    bus.queue("orders").publish_batch(std::vector<std::string>{"{", R"({"number":7})"});
    EXPECT_FALSE(bus.queue<Order>("orders").pull());
    const std::vector<RawMessage> parked = bus.queue("orders.parked").peek();
    ASSERT_EQ(parked.size(), 2);
    EXPECT_EQ(parked[0].body(), "{");
    EXPECT_THAT(std::string{parked[1].reason()}, testing::HasSubstr("customer"));
}

}  // namespace
}  // namespace millrace
