#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/outlet.hpp"
#include "streams/provider.hpp"

namespace millrace::streams {

/// What a Streams or an OrderedQueue points to: a provider, as it was opened.
struct Gateway {
    std::shared_ptr<Provider> provider;
    std::shared_ptr<const detail::Outlet> outlet;
    Direction direction;
};

/// A bus's providers, and the cache that they share.
class Hub final : public detail::Activity {
public:
    [[nodiscard]] static std::shared_ptr<Hub> of(const std::shared_ptr<detail::Runtime>& runtime);
    explicit Hub(std::shared_ptr<detail::Runtime> runtime);

    /// Stores the definition, or checks it against the one that is stored.
    [[nodiscard]] std::shared_ptr<const Gateway> open(const Keys& keys, const StreamOptions& options,
                                                      detail::PayloadKind kind);

    /// Every provider in the store.
    [[nodiscard]] std::vector<ProviderStats> stats() const;
    [[nodiscard]] std::vector<Problem> health(Duration abandoned_after) const;

    void stop() override;
    void abandon() override {}
    bool wait_until_ended(Instant /*deadline*/) override { return true; }
    [[nodiscard]] bool ended_cleanly() const override { return true; }
    void join() override {}

private:
    [[nodiscard]] Definition define(const Keys& keys, const StreamOptions& options, Instant deadline) const;
    [[nodiscard]] std::vector<std::shared_ptr<Provider>> providers() const;

    std::shared_ptr<detail::Runtime> runtime_;
    Reading reading_;
    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Provider>> providers_;  ///< by the key of their definition
};

}  // namespace millrace::streams
