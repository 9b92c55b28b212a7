#include "streams/balancer.hpp"

#include <algorithm>
#include <tuple>

namespace millrace::streams {
namespace {

struct Share {
    std::uint64_t id;
    std::size_t owned = 0;
    std::size_t room = 0;
};

/// Gives out the partitions that members ask for by number, and returns the others with their owners.
Assignment assign_fixed(const Assignment& current, const std::vector<Candidate>& members, Assignment& target) {
    Assignment rest;
    for (const auto& [partition, owner] : current) {
        for (const Candidate& member : members) {
            if (std::ranges::count(member.fixed, partition) > 0 &&
                (member.id == owner || !target.contains(partition))) {
                target[partition] = member.id;
            }
        }
        if (!target.contains(partition)) {
            rest[partition] = owner;
        }
    }
    return rest;
}

}  // namespace

Assignment balance(const Assignment& current, std::vector<Candidate> members, std::uint64_t salt) {
    std::ranges::sort(members, {}, [salt](const Candidate& member) { return member.id ^ salt; });
    Assignment target;
    const Assignment rest = assign_fixed(current, members, target);

    std::erase_if(members, [](const Candidate& member) { return !member.fixed.empty(); });
    const bool any_mature = std::ranges::any_of(members, &Candidate::mature);
    std::vector<Share> shares;
    for (const Candidate& member : members) {
        const auto owned = static_cast<std::size_t>(
            std::ranges::count_if(rest, [&member](const auto& entry) { return entry.second == member.id; }));
        if (member.mature || owned > 0 || (!any_mature && std::ranges::none_of(rest, [&](const auto& entry) {
                return std::ranges::count(members, entry.second, &Candidate::id) > 0;
            }))) {
            shares.push_back({member.id, owned});
        }
    }
    // Those who own most get the partitions that are left over, since that moves fewest.
    std::ranges::sort(shares, [salt](const Share& left, const Share& right) {
        return std::tuple{right.owned, left.id ^ salt} < std::tuple{left.owned, right.id ^ salt};
    });
    for (std::size_t index = 0; index < shares.size(); ++index) {
        shares[index].room = (rest.size() / shares.size()) + (index < rest.size() % shares.size() ? 1 : 0);
    }
    for (const bool keeping : {true, false}) {
        for (const auto& [partition, owner] : rest) {
            const auto share = std::ranges::find_if(shares, [keeping, former = owner](const Share& each) {
                return each.room > 0 && (!keeping || each.id == former);
            });
            if (target[partition] == 0 && share != shares.end()) {
                target[partition] = share->id;
                --share->room;
            }
        }
    }
    return target;
}

}  // namespace millrace::streams
