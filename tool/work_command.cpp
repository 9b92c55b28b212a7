#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "command.hpp"
#include "connection.hpp"
#include "console.hpp"
#include "job.hpp"
#include "signals.hpp"
#include "text.hpp"
#include "watch.hpp"

namespace millrace::tool {
namespace {

/// Whether a job failed because this process is being stopped.
bool casualty_of_shutdown(const JobResult& result) {
    // A supervisor that signals a whole service may reach the job a moment before this process.
    if (!interrupted() && (result.signal == SIGTERM || result.signal == SIGINT)) {
        std::this_thread::sleep_for(Duration{100});
    }
    return interrupted();
}

class Work final : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.required("QUEUE", queue_, "The queue, which is created if need be");
        arguments.count("--concurrency", options_.concurrency, "How many jobs may run at once; default: 1");
        arguments.count("--attempts", options_.retry.attempts, "Tries before a message goes to QUEUE.dlq; default: 13");
        arguments.duration("--timeout", options_.timeout, "End a job that runs this long, and count it as failed");
        arguments.duration("--grace", grace_, "How long running jobs may go on after an interruption; default: 20s");
        watch_.declare(arguments);
        arguments.duration("--lease", options_.lease,
                           "If this process dies, others take its messages after this long; default: 30s");
        arguments.program(command_);
        arguments.example("millrace work images --concurrency 4 -- ./make-thumbnail --size 200");
    }

    void run(const std::string& url) override {
        expect_program(command_.front());
        static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it came ignored, exit statuses would be thrown away.
        Bus bus = connect(url);
        const auto queue = bus.queue<Bytes>(queue_);
        catch_interruptions(2);
        Consumer consumer = queue.consume(
            [this](const RawMessage& message, const std::stop_token& stop) { return handle(message, stop); }, options_);

        const Ending ending = watch(consumer, watch_, [this] { return halted_.load(); });
        consumer.stop();
        cancel_at_ = std::chrono::steady_clock::now() + grace_;
        if (const std::uint32_t jobs = running_; ending == Ending::interrupted && jobs > 0) {
            report(fmt::format("waiting up to {} for {}; interrupt again to stop now", format_duration(grace_),
                               counted(jobs, "running job")));
        }
        drain(consumer, std::min(grace_ + kill_delay + default_drain_timeout, max_duration));
        if (halted_) {
            throw std::runtime_error{halt_cause_};
        }
        if (ending == Ending::idle) {
            report_leftovers(queue.stats());
        }
        bus.close();
    }

private:
    Ack handle(const RawMessage& message, const std::stop_token& stop) {
        if (halted_) {
            return Ack::release();
        }
        try {
            return judge(message, run_for(message, stop));
        } catch (const std::system_error& error) {
            // A key too long for the environment is the message's fault. No other failure to start is.
            return error.code() == std::errc::argument_list_too_long ? Ack::park(error.what()) : halt(error.what());
        }
    }

    JobResult run_for(const RawMessage& message, const std::stop_token& stop) {
        const Environment environment{{"MILLRACE_MESSAGE_ID", message.id()},
                                      {"MILLRACE_ATTEMPT", std::to_string(message.attempt())},
                                      {"MILLRACE_KEY", std::string{message.key()}},
                                      {"MILLRACE_QUEUE", queue_}};
        ++running_;
        JobResult result = run_job(command_, environment, message.body(), [&] {
            return stop.stop_requested() || interruptions() > 1 ||
                   std::chrono::steady_clock::now() >= cancel_at_.load();
        });
        --running_;
        return result;
    }

    Ack judge(const RawMessage& message, const JobResult& result) {
        if (result.succeeded()) {
            return Ack::accept();
        }
        if (result.cancelled) {
            report(fmt::format("stopped the job for message {}", message.id()));
            return Ack::release();  // After a timeout, the library counts the attempt as failed whatever the verdict.
        }
        if (casualty_of_shutdown(result)) {
            return Ack::release();
        }
        if (output_closed()) {
            return halt("standard output is closed");
        }
        report(fmt::format("message {} failed on attempt {} of {}: {}", message.id(), message.attempt(),
                           options_.retry.attempts, result.ending()));
        return Ack::retry(result.error_tail.empty() ? result.ending() : result.error_tail);
    }

    /// Ends the command over a fault that would fail every message alike.
    Ack halt(const std::string& cause) {
        if (!halted_.exchange(true)) {
            halt_cause_ = cause + "; the message stays in the queue";
        }
        return Ack::release();
    }

    std::string queue_;
    std::vector<std::string> command_;
    ConsumeOptions options_;
    WatchOptions watch_;
    Duration grace_ = default_drain_timeout;

    std::atomic<std::uint32_t> running_{0};
    std::atomic<Instant> cancel_at_{Instant::max()};
    std::atomic<bool> halted_{false};
    std::string halt_cause_;  ///< read only after the drain
};

const Registration<Work> registration{"work", "Run a program for each message, with the body on its standard input"};

}  // namespace
}  // namespace millrace::tool
