#include "runtime/topic.hpp"

#include <algorithm>
#include <optional>

namespace millrace::detail {
namespace {

/// The words of a dotted text. An empty text has none, as in AMQP.
class Words {
public:
    explicit Words(std::string_view text) noexcept : text_{text}, at_{text.empty() ? 1U : 0U} {}

    [[nodiscard]] bool empty() const noexcept { return at_ > text_.size(); }
    [[nodiscard]] std::string_view front() const { return text_.substr(at_, text_.find('.', at_) - at_); }
    void pop() { at_ += front().size() + 1; }

private:
    std::string_view text_;
    std::size_t at_;
};

}  // namespace

// Only the last `#` is ever retried, so the time is at most the product of the two lengths.
bool topic_matches(std::string_view pattern, std::string_view key) {
    Words wanted{pattern};
    Words given{key};
    std::optional<std::pair<Words, Words>> retry;
    while (!given.empty()) {
        if (!wanted.empty() && wanted.front() == "#") {
            wanted.pop();
            retry.emplace(wanted, given);
        } else if (!wanted.empty() && (wanted.front() == "*" || wanted.front() == given.front())) {
            wanted.pop();
            given.pop();
        } else if (retry) {
            retry->second.pop();
            wanted = retry->first;
            given = retry->second;
        } else {
            return false;
        }
    }
    while (!wanted.empty() && wanted.front() == "#") {
        wanted.pop();
    }
    return wanted.empty();
}

}  // namespace millrace::detail
