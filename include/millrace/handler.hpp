#pragma once

// Adapts a user's callable to the untyped interface that the runtime calls.

#include <concepts>
#include <exception>
#include <millrace/ack.hpp>
#include <millrace/message.hpp>
#include <optional>
#include <span>
#include <stop_token>
#include <type_traits>
#include <vector>

namespace millrace {

namespace detail {

template <class R>
concept Verdict = std::same_as<R, void> || std::same_as<R, Ack>;

/// The text of the exception being handled.
[[nodiscard]] std::string current_failure();

/// Runs a handler. One that returns nothing after its token was signalled may have left early, so it did not accept.
template <class F, class Argument>
Ack call_handler(F& handler, const Argument& argument, const std::stop_token& stop) {
    if constexpr (std::invocable<F&, const Argument&, const std::stop_token&>) {
        if constexpr (std::is_void_v<decltype(handler(argument, stop))>) {
            handler(argument, stop);
            return stop.stop_requested() ? Ack::release() : Ack::accept();
        } else {
            return handler(argument, stop);
        }
    } else if constexpr (std::is_void_v<decltype(handler(argument))>) {
        handler(argument);
        return Ack::accept();
    } else {
        return handler(argument);
    }
}

class RawHandler {
public:
    /// A message of a batch that its codec refused.
    struct Undecodable {
        std::size_t index;
        std::string reason;
    };

    virtual ~RawHandler() = default;

    /// Returns the verdict on all the messages but those added to `undecodable`. Throws what the handler throws.
    virtual Ack handle(std::span<const MessageRef> messages, const std::stop_token& stop,
                       std::vector<Undecodable>& undecodable) = 0;
};

template <class T, class F>
class SingleHandler final : public RawHandler {
public:
    explicit SingleHandler(F handler) : handler_{std::move(handler)} {}

    Ack handle(std::span<const MessageRef> messages, const std::stop_token& stop,
               std::vector<Undecodable>& undecodable) override {
        bool decoded = false;
        try {
            const Message<T> message{messages.front()};
            decoded = true;
            return call_handler(handler_, message, stop);
        } catch (...) {
            if (decoded) {
                throw;
            }
            undecodable.push_back({0, current_failure()});
            return Ack::accept();
        }
    }

private:
    F handler_;
};

template <class T, class F>
class BatchHandler final : public RawHandler {
public:
    explicit BatchHandler(F handler) : handler_{std::move(handler)} {}

    Ack handle(std::span<const MessageRef> messages, const std::stop_token& stop,
               std::vector<Undecodable>& undecodable) override {
        std::vector<Message<T>> batch;
        batch.reserve(messages.size());
        for (std::size_t index = 0; index < messages.size(); ++index) {
            try {
                batch.emplace_back(messages[index]);
            } catch (...) {
                undecodable.push_back({index, current_failure()});
            }
        }
        return batch.empty() ? Ack::accept() : call_handler(handler_, std::span<const Message<T>>{batch}, stop);
    }

private:
    F handler_;
};

}  // namespace detail

/// Callable with an Argument, and optionally a std::stop_token, and returning void or Ack. Nothing else will do:
/// a lazy coroutine would be acknowledged without having run.
template <class F, class Argument>
concept HandlerOf = (std::invocable<F&, const Argument&, const std::stop_token&> &&
                     detail::Verdict<std::invoke_result_t<F&, const Argument&, const std::stop_token&>>) ||
                    (!std::invocable<F&, const Argument&, const std::stop_token&> &&
                     detail::Verdict<std::invoke_result_t<F&, const Argument&>>);

}  // namespace millrace
