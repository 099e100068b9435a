/// What a log calls its counters.
#pragma once

#include <string_view>

namespace cairn {

/// Where a log has no column of such a name, usual ones such as "iteration" and "global_step" stand in.
struct LogColumns {
    std::string_view step = "step";
    std::string_view epoch = "epoch";
    bool hasOnlyEpochs = false; ///< JSON lines are then placed by their epoch. A table's header shows this by itself.
};

/// Among the names of logs, this stands for all the TensorBoard event files of a folder.
constexpr std::string_view eventFiles = "events.out.tfevents.*";

} // namespace cairn
