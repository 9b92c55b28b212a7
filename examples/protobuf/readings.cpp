// Sends Protobuf messages through a queue, and shows what becomes of a body that is not one. Usage: readings URL

#include <chrono>
#include <iostream>
#include <millrace/millrace.hpp>
#include <stdexcept>
#include <string_view>

#include "protobuf_codec.hpp"
#include "reading.pb.h"

namespace {

using namespace std::chrono_literals;
using telemetry::Reading;

constexpr std::string_view not_protobuf = "21.5 degrees";

void run(std::string_view url) {
    auto bus = millrace::Bus::connect(url);
    const auto readings = bus.queue<Reading>("readings");

    bus.queue<std::string_view>("readings").publish(not_protobuf);
    Reading sent;
    sent.set_device("pump-7");
    sent.set_celsius(21.5);
    readings.publish(sent, {.key = sent.device(), .type = sent.GetTypeName()});

    auto received = readings.pull(30s);
    if (!received || received->payload().device() != sent.device() || received->payload().celsius() != sent.celsius()) {
        throw std::runtime_error{"the reading did not arrive as it was sent"};
    }
    std::cout << received->type() << " (" << received->content_type() << "): " << received->payload().device()
              << " is at " << received->payload().celsius() << " C\n";
    received->accept();

    auto parked = bus.queue("readings.parked").pull(30s);
    if (!parked || parked->body() != not_protobuf) {
        throw std::runtime_error{"the undecodable message was not parked unchanged"};
    }
    std::cout << "parked \"" << parked->body() << "\": " << parked->reason() << '\n';
    parked->accept();
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "Usage: readings URL\n";
        return 2;
    }
    try {
        run(argv[1]);
    } catch (const std::exception& error) {
        std::cerr << "readings: " << error.what() << '\n';
        return 1;
    }
}
