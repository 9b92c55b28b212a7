#include "harness/resident.hpp"

#include <fstream>
#include <stdexcept>
#include <string>

namespace bench {

double peak_resident_mib() {
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word;) {
        if (double kib = 0; word == "VmHWM:" && status >> kib) {
            return kib / 1024;
        }
    }
    throw std::runtime_error{"the kernel reports no peak resident size"};
}

}  // namespace bench
