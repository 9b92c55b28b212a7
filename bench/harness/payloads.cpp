#include "harness/payloads.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

// The shortest key comes first in jsonb too.
constexpr std::string_view opening = R"({"n":"00000000")";
constexpr std::size_t digits_at = 6;
constexpr std::size_t digit_count = 8;
constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr std::array given_names{"Amara", "Bjorn", "Chen",  "Dalia",  "Emeka", "Farah",  "Goran", "Hana",
                                 "Ines",  "Jamal", "Keiko", "Lucas",  "Maria", "Nikhil", "Olga",  "Pedro",
                                 "Quinn", "Rosa",  "Sven",  "Tamsin", "Umar",  "Vera",   "Wei",   "Yusuf"};
constexpr std::array family_names{"Abbott", "Bauer", "Costa",  "Dubois", "Eriksen", "Fischer", "Garcia", "Haddad",
                                  "Ivanov", "Jones", "Kim",    "Larsen", "Moreau",  "Novak",   "Okafor", "Patel",
                                  "Rossi",  "Silva", "Tanaka", "Usman",  "Varga",   "Wang",    "Yilmaz", "Zhou"};
constexpr std::array currencies{"EUR", "USD", "GBP", "JPY", "CHF", "SEK"};
constexpr std::array statuses{"new", "paid", "packed", "shipped", "refunded"};

/// Draws straight from the engine, whose output is the same in every standard library.
class Generator {
public:
    std::string body(const PayloadShape& shape) {
        std::string text{opening};
        constexpr std::string_view last_key = R"(,"token":")";
        constexpr std::string_view closing = R"("})";
        if (shape.body_bytes < text.size() + last_key.size() + closing.size()) {
            text.resize(shape.body_bytes - 1, ' ');
            return text + '}';
        }
        const std::size_t room = shape.body_bytes - last_key.size() - closing.size();
        for (int index = 0; shape.content == Content::orders; ++index) {
            const std::string next = index == 0 ? "," + order() : fmt::format(R"(,"order{}":{{{}}})", index, order());
            if (text.size() + next.size() > room) {
                break;
            }
            text += next;
        }
        text += last_key;
        text += digits(shape.body_bytes - closing.size() - text.size(), base64_digits);
        return text += closing;
    }

private:
    std::string order() {
        std::string text = R"("id":")";
        for (const std::size_t length : {8U, 4U, 4U, 4U, 12U}) {
            text += digits(length, hex_digits) + (length == 12 ? '"' : '-');
        }
        // Braces fix the order of the draws; that of a function's arguments is the compiler's choice.
        const std::array words{pick(given_names), pick(family_names), pick(currencies), pick(statuses)};
        const std::array amounts{below(1'000'000), below(100'000), 1 + below(9), below(2000), below(100)};
        const std::array time{1 + below(28), below(24), below(60), below(60), below(1000)};
        text +=
            fmt::format(R"(,"customer":"{} {}","currency":"{}","status":"{}")", words[0], words[1], words[2], words[3]);
        text += fmt::format(R"(,"account":{},"sku":"P-{:05}","quantity":{},"amount":{}.{:02})", amounts[0], amounts[1],
                            amounts[2], amounts[3], amounts[4]);
        return text + fmt::format(R"(,"placed":"2026-03-{:02}T{:02}:{:02}:{:02}.{:03}Z")", time[0], time[1], time[2],
                                  time[3], time[4]);
    }

    std::string digits(std::size_t count, std::string_view alphabet) {
        std::string text(count, ' ');
        for (char& digit : text) {
            digit = alphabet[below(alphabet.size())];
        }
        return text;
    }

    template <std::size_t Size>
    const char* pick(const std::array<const char*, Size>& words) {
        return words[below(Size)];
    }

    std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }

    std::mt19937_64 engine_{1};
};

}  // namespace

Payloads::Payloads(const PayloadShape& shape)
    : body_bytes_{shape.body_bytes}, count_{shape.pool_bytes / shape.body_bytes} {
    Generator generator;
    pool_.reserve(shape.pool_bytes);
    for (std::size_t index = 0; index < count_; ++index) {
        pool_ += generator.body(shape);
    }
}

void Payloads::append(std::uint64_t sequence, std::string& out) const {
    const std::size_t start = out.size();
    out.append(pool_, sequence % count_ * body_bytes_, body_bytes_);
    char* const number = out.data() + start + digits_at;
    for (std::size_t index = digit_count; index-- > 0; sequence >>= 4U) {
        number[index] = hex_digits[sequence & 15U];
    }
    if (sequence != 0) {
        throw std::runtime_error{"the run has more messages than its bodies can number"};
    }
}

std::uint64_t Payloads::sequence_of(std::string_view body) {
    const std::string_view number = body.substr(body.find('"', digits_at - 1) + 1, digit_count);
    std::uint64_t sequence = 0;
    if (std::from_chars(number.data(), number.data() + number.size(), sequence, 16).ptr !=
        number.data() + digit_count) {
        throw std::runtime_error{"a body has no sequence number"};
    }
    return sequence;
}

}  // namespace bench
