#pragma once

#include <memory>
#include <millrace/adapter/driver.hpp>

#include "transports/log/announcer.hpp"
#include "transports/log/catalog.hpp"
#include "transports/log/janitor.hpp"
#include "transports/log/replica.hpp"
#include "transports/log/watcher.hpp"

namespace millrace::log {

/// The parts that a transport and its receivers share.
struct Engine {
    Engine(std::shared_ptr<Storage> its_storage, Services its_services)
        : storage{std::move(its_storage)},
          services{std::move(its_services)},
          catalog{*storage},
          watcher{*storage, services.scheduler},
          announcer{*storage, services.scheduler},
          janitor{*storage, services} {}

    [[nodiscard]] static std::shared_ptr<Engine> start(std::shared_ptr<Storage> storage, Services services) {
        auto engine = std::make_shared<Engine>(std::move(storage), std::move(services));
        engine->watcher.start(engine);
        engine->announcer.start(engine);
        engine->janitor.start(engine);
        return engine;
    }

    /// Tells every reader of the log, in any process, but the one that made the change.
    void changed(Announcement announcement, const Doorbell* maker = nullptr) {
        watcher.ring(announcement, maker);
        announcer.announce(announcement);
        janitor.note_activity();
    }

    [[nodiscard]] Replica replica(LogId log) const { return {*storage, *services.scheduler, log}; }

    std::shared_ptr<Storage> storage;
    Services services;
    Catalog catalog;
    Watcher watcher;
    Announcer announcer;
    Janitor janitor;
};

}  // namespace millrace::log
