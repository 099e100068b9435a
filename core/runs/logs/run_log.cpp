#include "core/runs/logs/run_log.h"

#include <array>

namespace cairn {

std::string_view nameOf(Proof proof) {
    constexpr std::array names{"rule",       "told",     "shared_value", "equal_ranges",
                               "same_start", "same_end", "same_steps",   "improvements"};
    return names.at(static_cast<std::size_t>(proof));
}

std::string_view nameOf(Axis axis) {
    constexpr std::array names{"step", "epoch", "row"};
    return names.at(static_cast<std::size_t>(axis));
}

} // namespace cairn
