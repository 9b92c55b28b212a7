#pragma once

#include <memory>
#include <millrace/publishing.hpp>
#include <millrace/topology.hpp>
#include <string>
#include <string_view>

namespace millrace {

namespace detail {

class Runtime;

class RawExchange {
public:
    RawExchange(std::shared_ptr<Runtime> runtime, std::string name) noexcept
        : runtime_{std::move(runtime)}, name_{std::move(name)} {}

    [[nodiscard]] RawPublisher publisher(PayloadKind kind) const;
    void bind(std::string_view queue, const Binding& binding) const;
    void unbind(std::string_view queue, const Binding& binding) const;

private:
    std::shared_ptr<Runtime> runtime_;
    std::string name_;
};

}  // namespace detail

/// Routes each message to every queue with a matching binding: to all of them or to none, and once to each.
/// A message that matches no binding is refused.
template <Payload T>
class [[nodiscard]] Exchange : public Publisher<T> {
public:
    explicit Exchange(detail::RawExchange raw)
        : Publisher<T>{raw.publisher(detail::PayloadKind::of<T>())}, raw_{std::move(raw)} {}

    /// Stores a binding, and creates the queue if need be. It holds for every later publish, in any process.
    void bind(std::string_view queue, const Binding& binding = {}) const { raw_.bind(queue, binding); }
    void unbind(std::string_view queue, const Binding& binding = {}) const { raw_.unbind(queue, binding); }

private:
    detail::RawExchange raw_;
};

}  // namespace millrace
