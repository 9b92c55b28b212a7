#include "transports/postgres/lone_frames.hpp"

#include <algorithm>
#include <array>

namespace millrace::postgres {
namespace {

constexpr std::array<std::string_view, 8> append_next{"append_next_0", "append_next_1", "append_next_2",
                                                      "append_next_3", "append_next_4", "append_next_5",
                                                      "append_next_6", "append_next_7"};

/// A wrong guess costs a round trip.
constexpr int run_to_guess = 8;

}  // namespace

bool LoneFrames::append(Connection& connection, log::LogId id, std::uint64_t batch, const Frame& frame) {
    const std::lock_guard lock{mutex_};
    Head& head = heads_[id];
    const sql::Blob data{frame.packed()};
    const log::Mark next{head.mark.sequence + frame.count(), head.mark.offset + frame.bytes()};
    const int run = std::exchange(head.run, 0);
    if (run >= run_to_guess && head.server == connection.server() && head.server != 0 &&
        connection.run(append_next.at(head.segment),
                       {id, batch, frame.count(), frame.bytes(), data, head.base, next.sequence, next.offset}) == 1) {
        head.mark = next;
        head.run = run;
        return true;
    }
    bool stored = false;
    connection.run("append", {id, batch, frame.count(), frame.bytes(), data}, [&](const sql::Row& row) {
        stored = !row.null(2);
        head = {connection.server(),
                row.count(0),
                row.count(1),
                {row.count(2), row.count(3)},
                row.count(2) == next.sequence ? std::min(run + 1, run_to_guess) : 0};
    });
    return stored;
}

}  // namespace millrace::postgres
