#include <millrace/adapter/store.hpp>

namespace millrace {

std::optional<Store::Record> Store::get(std::string_view key, Instant deadline) {
    Scan found = scan(key, std::string{key} + '\0', 1, deadline);
    if (found.records.empty()) {
        return std::nullopt;
    }
    return std::move(found.records.front());
}

Store::Scan Store::scan_prefix(std::string_view prefix, Instant deadline, std::size_t most) {
    std::string after{prefix};
    ++after.back();
    return scan(prefix, after, most, deadline);
}

}  // namespace millrace
