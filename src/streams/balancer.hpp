#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace millrace::streams {

/// A live member of a subscription.
struct Candidate {
    std::uint64_t id = 0;
    std::vector<std::uint32_t> fixed{};  ///< if not empty, it takes these and no others
    bool mature = true;                  ///< others make way for it
};

/// Partition to member; zero for none.
using Assignment = std::map<std::uint32_t, std::uint64_t>;

/// Who should own each partition of `current`: evenly, and moving as few as it can. Every member works this out for
/// itself, so it depends on nothing but its arguments, and not on the order of `members`.
/// `salt` varies who is preferred, so that many subscriptions of one partition do not all go to one process.
[[nodiscard]] Assignment balance(const Assignment& current, std::vector<Candidate> members, std::uint64_t salt);

}  // namespace millrace::streams
