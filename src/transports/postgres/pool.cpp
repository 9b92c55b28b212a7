#include "transports/postgres/pool.hpp"

#include <millrace/errors.hpp>

namespace millrace::postgres {
namespace {

/// One for the sender, one for each I/O thread, and one for callers.
constexpr std::size_t most_connections = 6;

}  // namespace

Pool::Pool(Address address, bool durable, std::unique_ptr<Connection> first)
    : address_{std::move(address)}, durable_{durable} {
    idle_.push_back(std::move(first));
}

void Pool::transact(sql::Access access, Instant deadline, const std::function<void(sql::Session&)>& work) {
    lend(access, deadline, std::cref(work));
}

void Pool::lend(sql::Access access, Instant deadline, const std::function<void(Connection&)>& work) {
    std::unique_ptr<Connection> connection = take(deadline);
    try {
        if (!connection || !connection->usable()) {
            connection.reset();
            connection = std::make_unique<Connection>(address_, durable_, deadline);
        }
        connection->lend(access != sql::Access::read, deadline);
        work(*connection);
        std::ignore = connection->take_notifications();  // A pooler can pass on those meant for others.
    } catch (...) {
        if (connection && !connection->usable()) {
            // What broke one has likely broken the rest, perhaps without a word from the network.
            connection.reset();
            const std::lock_guard lock{mutex_};
            idle_.clear();
        }
        give_back(std::move(connection));
        throw;
    }
    give_back(std::move(connection));
}

void Pool::close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    idle_.clear();
}

/// Null grants the right to open one.
std::unique_ptr<Connection> Pool::take(Instant deadline) {
    std::unique_lock lock{mutex_};
    if (!returned_.wait_until(lock, deadline, [this] { return lent_ < most_connections; })) {
        throw Unavailable{"PostgreSQL: every connection stayed busy"};
    }
    if (closed_) {
        throw Unavailable{"the bus is closed"};
    }
    ++lent_;
    std::unique_ptr<Connection> connection;
    if (!idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    return connection;
}

void Pool::give_back(std::unique_ptr<Connection> connection) {
    const std::lock_guard lock{mutex_};
    --lent_;
    if (connection && !closed_) {
        idle_.push_back(std::move(connection));
    }
    returned_.notify_one();
}

}  // namespace millrace::postgres
