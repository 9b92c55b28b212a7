#pragma once

// Adapts handlers and handler objects to the untyped interface that subscriptions call.

#include <functional>
#include <memory>
#include <millrace/event.hpp>
#include <millrace/handler.hpp>

namespace millrace {

/// A handler object whose state is saved with the checkpoint. `save` is called after each event.
template <class O>
concept Stateful = requires(O& object, std::string_view state) {
    { object.save() } -> std::convertible_to<std::string>;
    object.load(state);
};

/// Makes a stream's handler object.
template <class F, class Argument>
concept HandlerFactoryOf =
    std::invocable<F&, const StreamId&> && HandlerOf<std::invoke_result_t<F&, const StreamId&>, Argument>;

namespace detail {

class EventHandler : public BasicHandler<EventRef> {
public:
    [[nodiscard]] virtual std::string save() { return {}; }
    virtual void load(std::string_view /*state*/) {}
    virtual void on_end(const StreamEnd& /*end*/) {}
};

template <class T, class F>
class ObjectHandler final : public EventHandler {
    using Object = std::invoke_result_t<F&, const StreamId&>;

public:
    ObjectHandler(F& factory, const StreamId& id) : object_{factory(id)} {}

    Ack handle(std::span<const EventRef> events, const std::stop_token& stop,
               std::vector<Undecodable>& undecodable) override {
        return handle_one<Event<T>>(object_, events.front(), stop, undecodable);
    }

    std::string save() override {
        if constexpr (Stateful<Object>) {
            return object_.save();
        }
        return {};
    }

    void load([[maybe_unused]] std::string_view state) override {
        if constexpr (Stateful<Object>) {
            object_.load(state);
        }
    }

    void on_end([[maybe_unused]] const StreamEnd& end) override {
        if constexpr (requires { object_.on_end(end); }) {
            object_.on_end(end);
        }
    }

private:
    Object object_;
};

/// How a subscription's events are handled: by one handler, or by an object for each stream.
struct Handlers {
    std::unique_ptr<EventHandler> shared{};
    std::function<std::unique_ptr<EventHandler>(const StreamId&)> factory{};
    bool batches = false;
    bool stateful = false;
    std::string_view type{};  ///< if not empty, events of other types are passed over
};

template <class T, class F>
Handlers make_handlers(F handler) {
    if constexpr (HandlerOf<F, Event<T>>) {
        return {.shared = std::make_unique<SingleHandler<Event<T>, F, EventHandler>>(std::move(handler)),
                .type = type_name<T>};
    } else {
        return {.factory = [factory = std::make_shared<F>(std::move(handler))](
                               const StreamId& id) { return std::make_unique<ObjectHandler<T, F>>(*factory, id); },
                .stateful = Stateful<std::invoke_result_t<F&, const StreamId&>>,
                .type = type_name<T>};
    }
}

template <class T, class F>
Handlers make_batch_handlers(F handler) {
    return {.shared = std::make_unique<BatchHandler<Event<T>, F, EventHandler>>(std::move(handler)),
            .batches = true,
            .type = type_name<T>};
}

}  // namespace detail

/// A handler of events, or a factory of such handlers that takes a StreamId.
template <class F, class T>
concept EventHandlerOf = HandlerOf<F, Event<T>> || HandlerFactoryOf<F, Event<T>>;

}  // namespace millrace
