#include "transports/sqlite/lock_owner.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <filesystem>
#include <mutex>
#include <thread>

namespace millrace::sqlite {
namespace {

using Fcntl = int (*)(int, int, ...);

/// The byte of the -shm file that stands for the write lock, by SQLite's WAL format.
constexpr off_t write_lock_byte = 120;

/// A write lock that is held now. A process has one descriptor for each -shm file.
struct Held {
    std::atomic<int> descriptor{-1};
    std::atomic<std::thread::id> thread{};
};

struct Watch {
    Fcntl original = nullptr;
    std::array<Held, 16> held{};  ///< a lock beyond these goes unseen, and its owner's publish times out
};

Watch& watch() {
    static Watch state;
    return state;
}

void note(int descriptor, bool locked) {
    for (Held& held : watch().held) {
        int expected = -1;
        if (locked && held.descriptor.compare_exchange_strong(expected, descriptor)) {
            held.thread = std::this_thread::get_id();
            return;
        }
        if (!locked && held.descriptor == descriptor) {
            held.thread = std::thread::id{};
            held.descriptor = -1;
        }
    }
}

int watching_fcntl(int descriptor, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    const int result = watch().original(descriptor, command, argument);
    if (command == F_SETLK && result == 0) {
        const auto* lock = static_cast<const flock*>(argument);
        if (lock->l_start == write_lock_byte && lock->l_type != F_RDLCK) {
            note(descriptor, lock->l_type == F_WRLCK);
        }
    }
    return result;
}

}  // namespace

void watch_write_locks() {
    static std::once_flag once;
    std::call_once(once, [] {
        sqlite3_vfs* vfs = sqlite3_vfs_find("unix");
        watch().original = reinterpret_cast<Fcntl>(vfs->xGetSystemCall(vfs, "fcntl"));
        vfs->xSetSystemCall(vfs, "fcntl", reinterpret_cast<sqlite3_syscall_ptr>(watching_fcntl));
    });
}

LockOwner::LockOwner(const std::string& path) {
    std::error_code ignored;
    struct stat status{};
    if (stat((std::filesystem::canonical(path, ignored).string() + "-shm").c_str(), &status) == 0) {
        device_ = status.st_dev;
        inode_ = status.st_ino;
    }
}

bool LockOwner::is_this_thread() const {
    const std::thread::id self = std::this_thread::get_id();
    for (const Held& held : watch().held) {
        if (held.thread.load(std::memory_order_relaxed) == self) {
            struct stat status{};
            if (fstat(held.descriptor, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace millrace::sqlite
