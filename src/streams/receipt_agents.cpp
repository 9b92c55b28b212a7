#include "streams/receipt_agents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"

namespace millrace::streams {
namespace {

/// A subscription is stored a moment before it runs. Giving up the partitions for that would repeat events.
constexpr Duration time_to_attach{250};

bool has_readers(const Directory& directory) {
    const auto agents = directory.rosters.find(Keys::agents);
    return agents != directory.rosters.end() && std::ranges::any_of(agents->second.members, [&](const auto& entry) {
               return agents->second.alive(entry.first, directory.now) && !entry.second.record.leaving;
           });
}

}  // namespace

std::shared_ptr<ReceiptAgents> ReceiptAgents::start(const std::shared_ptr<const Site>& site,
                                                    const std::shared_ptr<Membership>& membership, std::size_t budget,
                                                    const SubscribeOptions& options) {
    Member::Terms terms{.name = std::string{Keys::agents},
                        .leased = true,
                        .partitions = std::vector<std::uint32_t>(site->definition.partitions),
                        .lease = options.lease,
                        .maturity = options.maturity,
                        .fixed = options.partitions,
                        .suspended = true};
    std::iota(terms.partitions.begin(), terms.partitions.end(), 0);
    const auto member = std::make_shared<Member>(site, membership, terms);
    auto agents = std::make_shared<ReceiptAgents>();
    agents->membership_ = membership;
    agents->member_ = member;
    agents->lease_ = options.lease;
    const ReceiptFeed::Calls calls{[weak = agents->membership_] {
                                       if (const auto alive = weak.lock()) {
                                           alive->look_now();
                                       }
                                   },
                                   [weak = agents->member_] {
                                       if (const auto alive = weak.lock()) {
                                           alive->hurry();
                                       }
                                   }};
    for (const std::uint32_t partition : terms.partitions) {
        agents->feeds_.push_back(ReceiptFeed::start(site, partition, budget / terms.partitions.size(), calls));
    }
    membership->observe([weak = agents->weak_from_this()]() -> std::function<void(const Directory&)> {
        const auto self = weak.lock();
        if (!self) {
            return nullptr;
        }
        std::vector<std::uint64_t> received;
        received.reserve(self->feeds_.size());
        for (const auto& feed : self->feeds_) {
            received.push_back(feed->next());
        }
        return [self, received](const Directory& directory) { self->review(received, directory); };
    });
    member->start(agents);
    return agents;
}

std::shared_ptr<Shard> ReceiptAgents::open(std::uint32_t partition, const Cursor& /*cursor*/) {
    return feeds_.at(partition)->own(lease_);
}

void ReceiptAgents::valid_until(Instant time) {
    for (const auto& feed : feeds_) {
        feed->valid_until(time);
    }
}

void ReceiptAgents::wait_if_unused(Instant deadline) const {
    const auto member = member_.lock();
    std::unique_lock lock{suspending_};
    if (member && running().names.empty()) {
        member->suspend(true);
        lock.unlock();
        member->wait_until_vacant(deadline);
    }
}

std::vector<std::uint32_t> ReceiptAgents::partitions() const {
    const auto member = member_.lock();
    return member ? member->status().partitions : std::vector<std::uint32_t>{};
}

void ReceiptAgents::review(const std::vector<std::uint64_t>& received, const Directory& directory) {
    const auto member = member_.lock();
    const auto membership = membership_.lock();
    if (!member || !membership) {
        return;
    }
    std::unique_lock lock{suspending_};
    const auto [here, attaching] = running();
    std::vector<Names> durable(feeds_.size());
    std::string missing;
    for (const auto& [name, roster] : directory.rosters) {
        if (roster.record) {
            missing = here.contains(name) ? missing : name;
            for (const std::uint32_t partition : roster.record->partitions) {
                durable.at(partition).insert(name);
            }
        }
    }
    missing_since_ = missing.empty() ? std::nullopt : std::optional{missing_since_.value_or(directory.now)};
    const bool undecided = !here.empty() && missing_since_ && directory.now < *missing_since_ + time_to_attach;
    const bool changed = !undecided && member->suspend(here.empty() || !missing.empty());
    lock.unlock();
    if (changed) {
        membership->look_now();
    } else if (undecided) {
        membership->look_again_soon();
    }
    const std::string obstacle =
        missing.empty() || undecided || has_readers(directory)
            ? std::string{}
            : fmt::format(
                  "this back end is not rewindable, so one process must run every durable subscription, "
                  "and this one does not run {}",
                  detail::quoted(missing));
    // A process that stands by for another has nothing to expect.
    const bool expecting = member->status().expecting && (missing.empty() || undecided);
    for (std::size_t partition = 0; partition < feeds_.size(); ++partition) {
        feeds_[partition]->vouch(attaching && !here.empty() ? 0 : received[partition], std::move(durable[partition]));
        feeds_[partition]->set_outlook(expecting || here.empty(), obstacle);
    }
}

ReceiptAgents::Running ReceiptAgents::running() const {
    Running running;
    const auto membership = membership_.lock();
    for (const auto& member : membership ? membership->members() : std::vector<std::shared_ptr<Member>>{}) {
        if (member->terms().name == Keys::agents) {
            continue;
        }
        if (const Member::Status status = member->status(); !status.partitions.empty()) {
            running.names.insert(member->terms().name);
        } else {
            running.attaching |= status.fault.empty();
        }
    }
    return running;
}

}  // namespace millrace::streams
