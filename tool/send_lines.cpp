#include "send_lines.hpp"

#include <unistd.h>

#include "console.hpp"
#include "ledger.hpp"
#include "line_reader.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace millrace::tool {
namespace {

/// A running count on the terminal, unless the lines are being typed there.
class Progress {
public:
    void update(std::uint64_t confirmed) {
        const Instant now = std::chrono::steady_clock::now();
        if (visible_ && now >= next_update_) {
            show_status(counted(confirmed, "line") + " confirmed");
            next_update_ = now + Duration{100};
        }
    }

    void finish(std::uint64_t confirmed) const {
        if (visible_) {
            report(counted(confirmed, "line") + " confirmed");
        }
    }

private:
    bool visible_ = ::isatty(STDERR_FILENO) == 1 && ::isatty(STDIN_FILENO) == 0;
    Instant next_update_;
};

/// Publishes the lines that have been read, up to the first failure.
void publish_lines(LineReader& reader, const PublishLine& publish, Ledger& ledger) {
    for (ledger.collect(); !ledger.failed(); ledger.collect()) {
        // Asked before each line: Ctrl-C also ends the program that feeds this one, perhaps in the middle of a line.
        if (interrupted()) {
            ledger.fail(reader.line_number() + 1, "interrupted");
            return;
        }
        const auto line = reader.next();
        if (!line) {
            return;
        }
        try {
            ledger.add(reader.line_number(), publish(*line));
        } catch (const std::exception& error) {
            ledger.fail(reader.line_number(), error.what());
        }
    }
}

}  // namespace

void send_lines(const PublishLine& publish, std::size_t max_line_bytes) {
    catch_interruptions();
    LineReader reader{max_line_bytes};
    Ledger ledger;
    Progress progress;
    try {
        while (!reader.finished() && !ledger.failed()) {
            reader.fill();
            publish_lines(reader, publish, ledger);
            progress.update(ledger.confirmed());
        }
    } catch (const std::exception& error) {
        ledger.fail(reader.line_number() + 1, error.what());
    }
    ledger.collect_all();
    ledger.throw_if_failed();
    progress.finish(ledger.confirmed());
}

}  // namespace millrace::tool
