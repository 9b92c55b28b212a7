// Sends one message through SQLite, using only what an installation provides.

#include <chrono>
#include <exception>
#include <iostream>
#include <millrace/millrace.hpp>
#include <string>

using namespace std::chrono_literals;

int main() try {
    auto bus = millrace::Bus::connect("sqlite:x.db");
    auto queue = bus.queue<std::string>("q");
    queue.publish("hi");

    auto message = queue.pull(5s);
    if (!message || message->payload() != "hi") {
        std::cerr << "the published message did not come back\n";
        return 1;
    }
    message->accept();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
