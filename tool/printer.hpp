#pragma once

#include <atomic>
#include <millrace/ack.hpp>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "console.hpp"
#include "line_writer.hpp"
#include "signals.hpp"

namespace millrace::tool {

/// The handler of a command that prints what it takes, one a line. A batch is accepted only if all of it was written.
/// `Kept` is the untyped form of its messages.
template <class Kept>
class Printer {
public:
    /// After a failed write or an interruption it prints no more, and releases every batch.
    template <class Item, class LineOf>
    Ack print(std::span<const Item> batch, const std::stop_token& stop, LineOf line_of) {
        if (cut_short_) {
            return Ack::release();
        }
        for (const Item& item : batch) {
            writer_.add(line_of(item));
        }
        const auto [lines, error] =
            writer_.flush([&stop](bool mid_line) { return stop.stop_requested() || (interrupted() && !mid_line); });
        if (lines == batch.size()) {
            return Ack::accept();
        }
        if (error || interrupted()) {
            written_.assign(batch.begin(), batch.begin() + static_cast<std::ptrdiff_t>(lines));
            error_ = error;
            cut_short_ = true;
        }
        return Ack::release();
    }

    [[nodiscard]] bool finished() const noexcept { return cut_short_ || output_closed(); }

    /// The written part of the batch that was cut short, if one was. It went back with the rest of that batch.
    [[nodiscard]] std::span<const Kept> written() const noexcept {
        return cut_short_ ? std::span{written_} : std::span<const Kept>{};
    }

    void throw_if_failed(const std::string& consequence) const {
        if (cut_short_ && error_) {
            throw std::runtime_error{"cannot write to standard output: " + error_.message() + consequence};
        }
    }

private:
    LineWriter writer_;
    std::atomic<bool> cut_short_{false};  ///< once it is set, the two below do not change
    std::vector<Kept> written_;
    std::error_code error_;
};

}  // namespace millrace::tool
