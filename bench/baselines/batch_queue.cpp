#include "baselines/batch_queue.hpp"

#include <fmt/format.h>

#include <array>
#include <future>
#include <stdexcept>

namespace bench {
namespace {

class Run {
public:
    Run(BatchQueue& queue, std::size_t batch_size, Seconds run_time)
        : queue_{queue}, batch_size_{batch_size}, run_time_{run_time} {}

    /// The consumer learns of each batch from the publisher, so it neither polls nor oversleeps.
    void concurrently() {
        std::atomic<std::uint64_t> events{0};
        std::atomic<bool> done{false};
        const auto signal = [&] {
            ++events;
            events.notify_one();
        };
        auto consumer = std::async(std::launch::async, [&] {
            for (std::uint64_t seen = 0; !done; seen = events) {
                catch_up();
                if (!done) {
                    events.wait(seen);
                }
            }
        });
        std::exception_ptr failure;
        try {
            while (send()) {
                signal();
            }
        } catch (...) {
            failure = std::current_exception();
        }
        done = true;
        signal();
        consumer.get();
        if (failure) {
            std::rethrow_exception(failure);
        }
    }

    void by_turns() {
        while (send()) {
            catch_up();
        }
    }

    void publish_first() {
        while (send()) {
        }
    }

    /// Consumes what is left, and returns messages a second.
    double finish() {
        catch_up();
        queue_.receive(checklist_);
        const double rate = rate_since(start_, sent_);
        checklist_.verify(sent_);
        return rate;
    }

private:
    bool send() {
        if (Clock::now() >= start_ + run_time_) {
            return false;
        }
        queue_.send(sent_);
        sent_ += batch_size_;
        return true;
    }

    void catch_up() {
        for (auto last_delivery = Clock::now(); checklist_.count() < sent_;) {
            const std::uint64_t before = checklist_.count();
            queue_.receive(checklist_);
            if (checklist_.count() > before) {
                last_delivery = Clock::now();
            } else if (Clock::now() > last_delivery + stall_limit) {
                throw std::runtime_error{"a baseline's deliveries stopped"};
            }
        }
    }

    Checklist checklist_;
    BatchQueue& queue_;
    std::size_t batch_size_;
    Seconds run_time_;
    Clock::time_point start_ = Clock::now();
    std::atomic<std::uint64_t> sent_{0};
};

struct Schedule {
    const char* name;
    void (Run::*publish)();
};

constexpr std::array schedules{Schedule{"concurrent", &Run::concurrently}, Schedule{"by turns", &Run::by_turns},
                               Schedule{"publish first", &Run::publish_first}};

}  // namespace

void add_trials(Sweep& sweep, const std::string& name, const OpenQueue& open, const Workload& workload) {
    for (const Schedule& schedule : schedules) {
        sweep.push_back({fmt::format("{}, batches of {}, {}", name, workload.batch_size, schedule.name),
                         [open, workload, schedule](Seconds run_time) {
                             const auto queue = open(workload);
                             Run run{*queue, workload.batch_size, run_time};
                             (run.*schedule.publish)();
                             return run.finish();
                         }});
    }
}

}  // namespace bench
