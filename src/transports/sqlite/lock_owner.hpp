#pragma once

// A thread that publishes inside its own write transaction on the same file would wait for itself. SQLite does not
// say which thread has a file's write lock, so this watches the lock being taken, through the hook that SQLite's
// unix VFS offers for its system calls. It sees every connection of the process that uses the same SQLite library.

#include <sys/types.h>

#include <string>

namespace millrace::sqlite {

class LockOwner {
public:
    /// `path` is a database in WAL mode that is open.
    explicit LockOwner(const std::string& path);

    [[nodiscard]] bool is_this_thread() const;

private:
    dev_t device_ = 0;
    ino_t inode_ = 0;
};

/// Starts watching. Call it before opening a database.
void watch_write_locks();

}  // namespace millrace::sqlite
