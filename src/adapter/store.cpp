#include <millrace/adapter/store.hpp>

namespace millrace {

std::optional<Store::Record> Store::get(std::string_view key, Instant deadline) {
    Scan found = scan(key, std::string{key} + '\0', deadline);
    if (found.records.empty()) {
        return std::nullopt;
    }
    return std::move(found.records.front());
}

}  // namespace millrace
