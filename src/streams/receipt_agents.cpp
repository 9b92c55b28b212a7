#include "streams/receipt_agents.hpp"

#include <algorithm>
#include <numeric>

namespace millrace::streams {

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

// A message must show again before its partition can be taken over, or later ones would pass it.
std::shared_ptr<Shard> ReceiptAgents::open(std::uint32_t partition, const Cursor& /*cursor*/) {
    return feeds_.at(partition)->own(lease_ / 2);
}

void ReceiptAgents::wait_if_unused(Instant deadline) const {
    const auto member = member_.lock();
    const auto others = subscribers();
    if (member && std::ranges::all_of(others, [](const auto& each) { return each->status().partitions.empty(); })) {
        member->suspend(true);
        member->wait_until_vacant(deadline);
    }
}

std::vector<std::uint32_t> ReceiptAgents::partitions() const {
    const auto member = member_.lock();
    return member ? member->status().partitions : std::vector<std::uint32_t>{};
}

void ReceiptAgents::review(const std::vector<std::uint64_t>& received, const Directory& directory) const {
    const auto member = member_.lock();
    if (!member) {
        return;
    }
    std::set<std::string, std::less<>> running;
    for (const auto& subscriber : subscribers()) {
        if (!subscriber->status().partitions.empty()) {
            running.insert(subscriber->terms().name);
        }
    }
    std::vector<std::set<std::string, std::less<>>> durable(feeds_.size());
    bool runs_all = !running.empty();
    for (const auto& [name, roster] : directory.rosters) {
        if (roster.record) {
            runs_all &= running.contains(name);
            for (const std::uint32_t partition : roster.record->partitions) {
                durable.at(partition).insert(name);
            }
        }
    }
    if (member->suspend(!runs_all)) {
        if (const auto membership = membership_.lock()) {
            membership->look_now();
        }
    }
    const bool expecting = member->status().expecting;
    for (std::size_t partition = 0; partition < feeds_.size(); ++partition) {
        feeds_[partition]->vouch(received[partition], std::move(durable[partition]));
        feeds_[partition]->expect(expecting);
    }
}

std::vector<std::shared_ptr<Member>> ReceiptAgents::subscribers() const {
    const auto membership = membership_.lock();
    std::vector<std::shared_ptr<Member>> members = membership ? membership->members() : decltype(members){};
    std::erase_if(members, [](const auto& member) { return member->terms().name == Keys::agents; });
    return members;
}

}  // namespace millrace::streams
