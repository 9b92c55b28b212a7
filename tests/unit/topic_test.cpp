#include "runtime/topic.hpp"

#include <gtest/gtest.h>

#include <span>

namespace millrace::detail {
namespace {

using Words = std::vector<std::string>;

bool naive_match(std::span<const std::string> pattern, std::span<const std::string> key) {
    if (pattern.empty()) {
        return key.empty();
    }
    if (pattern.front() == "#") {
        return naive_match(pattern.subspan(1), key) || (!key.empty() && naive_match(pattern, key.subspan(1)));
    }
    return !key.empty() && (pattern.front() == "*" || pattern.front() == key.front()) &&
           naive_match(pattern.subspan(1), key.subspan(1));
}

/// Every sequence of up to four words, by its dotted text. An empty text stands for no words.
std::map<std::string, Words> sequences(const Words& alphabet) {
    std::vector<std::pair<std::string, Words>> all{{}};
    for (std::size_t next = 0; all[next].second.size() < 4; ++next) {
        for (const std::string& word : alphabet) {
            auto [text, words] = all[next];
            text += words.empty() ? word : '.' + word;
            words.push_back(word);
            all.emplace_back(text, words);
        }
    }
    return {all.begin(), all.end()};
}

TEST(Topic, AgreesWithANaiveMatcherOnEveryShortPatternAndKey) {
    const auto keys = sequences({"a", "ab", ""});
    for (const auto& [pattern, pattern_words] : sequences({"a", "ab", "", "*", "#"})) {
        for (const auto& [key, key_words] : keys) {
            ASSERT_EQ(topic_matches(pattern, key), naive_match(pattern_words, key_words)) << pattern << " on " << key;
        }
    }
}

TEST(Topic, AWildcardIsAWholeWordOfThePattern) {
    EXPECT_FALSE(topic_matches("a*", "ab"));
    EXPECT_FALSE(topic_matches("a#", "a.b"));
    EXPECT_FALSE(topic_matches("a.b", "a.*"));
}

TEST(Topic, ManyHashesDoNotTakeExponentialTime) {
    std::string pattern;
    std::string key;
    for (int count = 0; count < 60; ++count) {
        pattern += "#.a.";
        key += "a.a.";
    }
    EXPECT_FALSE(topic_matches(pattern + "b", key + "c"));
}

}  // namespace
}  // namespace millrace::detail
