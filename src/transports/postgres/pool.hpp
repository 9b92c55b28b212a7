#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "transports/postgres/connection.hpp"

namespace millrace::postgres {

/// A few connections, opened as they are needed and replaced when they fail.
class Pool final : public sql::Database {
public:
    Pool(Address address, bool durable, std::unique_ptr<Connection> first);

    /// Each statement is a whole routine, and commits by itself.
    void transact(sql::Access access, Instant deadline, const std::function<void(sql::Session&)>& work) override;

    void lend(sql::Access access, Instant deadline, const std::function<void(Connection&)>& work);
    void close();

private:
    [[nodiscard]] std::unique_ptr<Connection> take(Instant deadline);
    void give_back(std::unique_ptr<Connection> connection);

    Address address_;
    bool durable_;
    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<std::unique_ptr<Connection>> idle_;
    std::size_t lent_ = 0;
    bool closed_ = false;
};

}  // namespace millrace::postgres
