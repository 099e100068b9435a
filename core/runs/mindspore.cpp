#include "core/runs/layout.h"

#include "core/io/path.h"
#include "core/io/text.h"

namespace cairn {
namespace {

/// "<prefix>[_<rerun>]-<epoch>_<step in the epoch>[_breakpoint].ckpt"
void applyMindsporeName(Checkpoint& checkpoint) {
    const std::string_view stem = fileStem(checkpoint.name);
    const std::size_t dash = stem.rfind('-');
    const auto counters = split(stem.substr(dash + 1), '_');
    const auto epoch = parseInteger(counters[0]);
    if (dash == std::string_view::npos || counters.size() < 2 || !epoch || !parseInteger(counters[1]))
        return;
    checkpoint.epoch = static_cast<double>(*epoch);
    checkpoint.logPosition = parseInteger(counters[1]);
    const std::string_view prefix = stem.substr(0, dash);
    if (contains(prefix, "_"))
        checkpoint.generation = parseInteger(prefix.substr(prefix.rfind('_') + 1)).value_or(0);
    if (counters.back() == "breakpoint")
        checkpoint.notes.emplace_back("Saved when training failed.");
}

void complete(Run& run, const Task& task) {
    bool allHaveSteps = true;
    for (Checkpoint& checkpoint : run.checkpoints) {
        applyMindsporeName(checkpoint);
        allHaveSteps = allHaveSteps && (checkpoint.step || !checkpoint.logPosition || checkpoint.problem);
    }
    // Old files store no global step. The one in the name is all there is, and restarts with each epoch.
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!allHaveSteps)
            checkpoint.step = checkpoint.logPosition;
        checkpoint.logPosition.reset();
    }
    run.stepsLead = allHaveSteps;
    if (!allHaveSteps)
        run.notes.emplace_back("Steps count within each epoch, as in the file names.");
    plainLayout.complete(run, task);
}

} // namespace

const Layout mindsporeLayout{"mindspore", nullptr, complete};

} // namespace cairn
