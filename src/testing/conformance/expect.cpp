#include "testing/conformance/expect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/codec.hpp>
#include <millrace/testing/conformance.hpp>
#include <thread>

namespace millrace::conformance {
namespace {

constexpr std::size_t most_shown = 200;

std::string show(const std::vector<std::byte>& bytes) { return conformance::show(Codec<Bytes>::encode(bytes)); }

}  // namespace

void fail(std::string_view why, Where where) {
    throw Failure{fmt::format("{}:{}: {}", where.file_name(), where.line(), why)};
}

std::string show(std::string_view text) {
    std::string shown = "\"";
    for (const char byte : text.substr(0, most_shown)) {
        shown += byte >= ' ' && byte <= '~' ? std::string{byte} : fmt::format("\\x{:02x}", std::uint8_t(byte));
    }
    return shown + (text.size() > most_shown ? fmt::format("\"... ({} bytes)", text.size()) : "\"");
}

std::string show(const std::vector<std::string>& texts) {
    std::string shown = fmt::format("{} of [", texts.size());
    for (std::size_t index = 0; index < std::min(texts.size(), most_shown); ++index) {
        shown += (index == 0 ? "" : ", ") + show(texts[index]);
    }
    return shown + "]";
}

std::string show(const Headers& headers) {
    std::string shown = "{";
    for (const auto& [name, value] : headers) {
        shown += fmt::format(" {}: {}", name, std::visit([](const auto& each) { return show(each); }, value));
    }
    return shown + " }";
}

std::string show(const Context& context) { return show(Headers{context.begin(), context.end()}); }

std::string show(const Envelope& envelope) {
    return fmt::format(
        "id {} type {} version {} correlation {} causation {} attempt {} first seen {} origin {} key {} "
        "routing key {} content type {} reason {} source {} headers {} context {}",
        show(envelope.id), show(envelope.type), envelope.version, show(envelope.correlation), show(envelope.causation),
        envelope.attempt, show(envelope.first_seen), show(envelope.origin), show(envelope.key),
        show(envelope.routing_key), show(envelope.content_type), show(envelope.reason), show(envelope.source),
        show(envelope.headers), show(envelope.context));
}

std::string show(Timestamp time) { return to_string(time); }

void expect(bool holds, std::string_view claim, Where where) {
    if (!holds) {
        fail(fmt::format("expected that {}", claim), where);
    }
}

void expect_contains(std::string_view text, std::string_view part, Where where) {
    if (text.find(part) == std::string_view::npos) {
        fail(fmt::format("expected {} in {}", show(part), show(text)), where);
    }
}

void expect_refused(Refused::Reason reason, const std::function<void()>& call, Where where) {
    try {
        call();
    } catch (const Refused& refused) {
        if (refused.reason() != reason) {
            fail(fmt::format("expected Refused::Reason {}, but got: {}", show(reason), refused.what()), where);
        }
        return;
    }
    fail(fmt::format("expected Refused::Reason {}, but the call returned", show(reason)), where);
}

void expect_usage_error(const std::function<void()>& call, Where where) {
    try {
        call();
    } catch (const UsageError&) {
        return;
    }
    fail("expected a UsageError, but the call returned", where);
}

void eventually(std::string_view claim, const std::function<bool()>& holds, Where where) {
    const Instant deadline = std::chrono::steady_clock::now() + patience;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) {
            fail(fmt::format("expected that {} within {} ms", claim, patience.count()), where);
        }
        std::this_thread::sleep_for(Duration{2});
    }
}

}  // namespace millrace::conformance
