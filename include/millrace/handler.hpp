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

/// A message of a batch that its codec refused.
struct Undecodable {
    std::size_t index;
    std::string reason;
};

template <class R>
class BasicHandler {
public:
    using Ref = R;

    virtual ~BasicHandler() = default;

    /// Returns the verdict on all the messages but those added to `undecodable`. Throws what the handler throws.
    virtual Ack handle(std::span<const Ref> messages, const std::stop_token& stop,
                       std::vector<Undecodable>& undecodable) = 0;
};

using RawHandler = BasicHandler<MessageRef>;

/// Decodes a message as an M, and runs the handler.
template <class M, class F, class Ref>
Ack handle_one(F& handler, const Ref& ref, const std::stop_token& stop, std::vector<Undecodable>& undecodable) {
    bool decoded = false;
    try {
        const M message{ref};  // NOLINT(cppcoreguidelines-slicing): a Message needs only that part of an EventRef
        decoded = true;
        return call_handler(handler, message, stop);
    } catch (...) {
        if (decoded) {
            throw;
        }
        undecodable.push_back({0, current_failure()});
        return Ack::accept();
    }
}

template <class M, class F, class Base = RawHandler>
class SingleHandler final : public Base {
public:
    explicit SingleHandler(F handler) : handler_{std::move(handler)} {}

    Ack handle(std::span<const typename Base::Ref> messages, const std::stop_token& stop,
               std::vector<Undecodable>& undecodable) override {
        return handle_one<M>(handler_, messages.front(), stop, undecodable);
    }

private:
    F handler_;
};

template <class M, class F, class Base = RawHandler>
class BatchHandler final : public Base {
public:
    explicit BatchHandler(F handler) : handler_{std::move(handler)} {}

    Ack handle(std::span<const typename Base::Ref> messages, const std::stop_token& stop,
               std::vector<Undecodable>& undecodable) override {
        std::vector<M> batch;
        batch.reserve(messages.size());
        for (std::size_t index = 0; index < messages.size(); ++index) {
            try {
                batch.emplace_back(messages[index]);
            } catch (...) {
                undecodable.push_back({index, current_failure()});
                if constexpr (!std::same_as<Base, RawHandler>) {
                    return Ack::release();  // Its stream's later events must not pass it.
                }
            }
        }
        return batch.empty() ? Ack::accept() : call_handler(handler_, std::span<const M>{batch}, stop);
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
