/// Finding the TensorBoard log of one of kohya's trainings, and scoring its saves by it.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

#include <span>

namespace cairn {

/// What the header of a file says of the training that saved it.
struct KohyaSession {
    std::string id;
    std::optional<double> startedAt; ///< In Unix seconds.
    std::optional<double> savedAt;
    std::optional<double> stepsPerEpoch;
};

struct KohyaSave {
    Checkpoint* row;
    const KohyaSession* session;
    bool endsEpoch;
};

/// The event files in the folders that people usually give as `logging_dir`, in and beside the output folder.
std::vector<std::string> findKohyaLogs(const std::string& output, const Context& context);
/// Gives the saves of one training their scores, and the run the curves that it lacks. `isAlone` says that the run
/// has no other training.
void addKohyaLog(std::span<const KohyaSave> saves, std::span<const std::string> logs, bool isAlone, Run& run,
                 const Context& context);

} // namespace cairn
